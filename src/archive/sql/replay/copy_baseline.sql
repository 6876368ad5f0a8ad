-- Stores the table's rows at a version as blocks, from what the archive has. It returns their batch for
-- archive.record_batches, or null if that version has a baseline. The caller has locked its commit.
CREATE OR REPLACE FUNCTION archive.copy_baseline(t archive.tables, of_generation integer, at_version bigint) RETURNS jsonb
LANGUAGE plpgsql SET jit = off SET work_mem = '64MB' AS $$
DECLARE
  start record := archive.replay_start(t, of_generation, at_version);
  b archive.batches;
BEGIN
  IF start.baseline_version = at_version THEN
    RETURN NULL;
  END IF;

  SELECT nextval('archive.batch_ids'), c.id, diff.key_columns, archive.open_partition(t.id), start.schema_id, true, true
  INTO STRICT b.id, b.commit_id, b.key_columns, b.period, b.after_schema, b.is_baseline, b.is_complete
  FROM archive.commits c
  JOIN archive.batches diff USING (id)
  WHERE (c.table_id, c.generation, c.version) = (t.id, of_generation, at_version);

  -- Rows that were read through a filter keep their caveat.
  SELECT 'replay' || CASE WHEN count(*) > 0 THEN '+filtered' ELSE '' END INTO b.method
  FROM archive.batches filtered
  JOIN archive.commits c ON c.id = filtered.commit_id
  WHERE filtered.method LIKE '%+filtered%' AND (c.table_id, c.generation) = (t.id, of_generation)
    AND c.version BETWEEN start.baseline_version AND at_version;

  WITH keyed AS (
    SELECT stored, (SELECT jsonb_object_agg(name, stored -> name) FROM unnest(b.key_columns) name) AS key
    FROM archive.rows_at(t, of_generation, at_version) stored
  ),
  numbered AS (SELECT *, row_number() OVER (ORDER BY key) AS seq FROM keyed),
  sized AS (SELECT *, sum(pg_column_size(stored)) OVER (PARTITION BY (seq - 1) / 250 ORDER BY seq) AS bytes FROM numbered),
  copied AS (
    INSERT INTO archive.blocks (batch_id, first_seq, table_id, period, ops, partial, keys, after)
    SELECT
      b.id, min(seq), t.id, b.period, array_agg('s'::"char"), array_agg(false),
      array_agg(key::text ORDER BY seq) FILTER (WHERE key IS NOT NULL), array_agg(stored ORDER BY seq)
    FROM sized
    GROUP BY (seq - 1) / 250, bytes / 262144
    RETURNING cardinality(ops) AS rows
  )
  SELECT coalesce(sum(rows), 0) INTO b.rows FROM copied;

  RETURN to_jsonb(b);
END $$;
