-- Follows each key through some of a table's changes, and gives the inserts that bring it back with other values in the
-- `compared` columns, with the deletes just before them, and which columns differ. The changes are those from `first` to `last`, each a generation
-- and a version; or, given `keys`, all the changes of those, found by the index.
--
-- A key whose first change here is an insert, or whose last is a delete, may have its other half elsewhere. It is given
-- as an `open_key`.
CREATE OR REPLACE FUNCTION archive.edits_among(
  t archive.tables, layouts archive.layout[], key_columns jsonb, compared jsonb, first bigint[], last bigint[], keys jsonb[])
RETURNS TABLE (generation integer, version bigint, seq bigint, is_insert boolean, column_ids integer[], open_key jsonb)
LANGUAGE plpgsql STABLE
AS $$
#variable_conflict use_column
BEGIN
  RETURN QUERY
  WITH sides AS MATERIALIZED (
    SELECT
      l.generation, l.first_version, l.last_version, l.is_baseline,
      archive.pick_of(l.before, edits_among.key_columns) AS old_key,
      archive.pick_of(l.after, edits_among.key_columns) AS new_key,
      archive.pick_of(l.before, compared) AS old_value,
      archive.pick_of(l.after, compared) AS new_value,
      ARRAY(SELECT l.after -> id ->> 'name' FROM jsonb_object_keys(compared) id) AS names,
      -- Redacted values look alike, whatever they were.
      ARRAY(
        SELECT value ->> 'name'
        FROM jsonb_each(compared)
        WHERE archive.is_redacted(jsonb_build_array(l.before -> key, l.after -> key))) AS redacted
    FROM unnest(layouts) l
  ),
  found AS (
    SELECT s.*, c.version, b.seq_offset + x.seq AS seq, x.op, x.before, x.after
    FROM sides s,
      LATERAL (
        SELECT id, version
        FROM archive.commits
        WHERE (table_id, generation) = (t.id, s.generation)
          AND version BETWEEN greatest(s.first_version, CASE WHEN s.generation = first[1] THEN first[2] END)
            AND least(s.last_version, CASE WHEN s.generation = last[1] THEN last[2] END)
        -- Fence: only the commits that were asked for are read, and then only their changes.
        OFFSET 0) c,
      LATERAL (SELECT * FROM archive.batches WHERE (commit_id, is_baseline) = (c.id, s.is_baseline) OFFSET 0) b,
      LATERAL (
        SELECT *
        FROM archive.stored_changes
        WHERE (batch_id, period) = (b.id, b.period)
          -- Other updates leave the value as it was. Only a dropped table's rows may be known by nothing else.
          AND (op <> 'u' OR s.generation < t.generation OR changed_columns::jsonb ?| s.names)
        OFFSET 0) x
    WHERE keys IS NULL AND s.generation BETWEEN first[1] AND last[1]

    UNION ALL

    SELECT s.*, b.version, b.seq_offset + x.seq, x.op, x.before, x.after
    FROM archive.changes_under(t.id, keys) x,
      -- Fence: each change looks up its own commit.
      LATERAL (
        SELECT generation, version, seq_offset, is_baseline
        FROM archive.batches
        JOIN archive.commits c ON c.id = commit_id
        WHERE batches.id = x.batch_id
        OFFSET 0) b
    JOIN sides s ON true
    WHERE keys IS NOT NULL
      AND (s.generation, s.is_baseline) = (b.generation, b.is_baseline)
      AND b.version BETWEEN s.first_version AND s.last_version
  ),
  valued AS (
    SELECT
      generation, version, seq, op,
      CASE op
        WHEN 'd' THEN archive.picked(before, (old_key).others, (old_key).plan)
        ELSE archive.picked(after, (new_key).others, (new_key).plan)
      END AS key,
      CASE
        WHEN redacted = '{}' THEN picked
        ELSE picked || jsonb_object(redacted, array_fill(concat_ws(' ', generation, version, seq), ARRAY[cardinality(redacted)]))
      END AS value
    FROM found,
      LATERAL (
        SELECT CASE op
          WHEN 'd' THEN archive.picked(before, (old_value).others, (old_value).plan)
          ELSE archive.picked(after, (new_value).others, (new_value).plan)
        END) compared_columns(picked)
    -- An erased change has neither.
    WHERE coalesce(after, before) IS NOT NULL
    -- Fence: each key is picked once.
    OFFSET 0
  ),
  -- A step is what one version did to one key in one way. It has several rows only where the key is not unique.
  steps AS (
    SELECT
      key, generation, version, op,
      array_agg(seq) AS seqs,
      array_agg(value) AS values,
      lag(array_agg(value)) OVER by_key AS earlier_values,
      lead(array_agg(value)) OVER by_key AS later_values,
      lead(op) OVER by_key AS later_op
    FROM valued,
      -- Sorting by the hash first spares most comparisons of JSON.
      LATERAL (SELECT jsonb_hash(key), strpos('duis', op::text)) sort(hash, phase)
    GROUP BY hash, key, generation, version, phase, op
    WINDOW by_key AS (PARTITION BY hash, key ORDER BY generation, version, phase)
  )
  SELECT
    generation, version, unnest(seqs), op = 'i',
    CASE WHEN other IS NOT NULL THEN ARRAY(
      SELECT c.key::integer
      FROM jsonb_each(compared) c,
        LATERAL (
          SELECT ARRAY(SELECT v -> (c.value ->> 'name') FROM unnest("values") v),
            ARRAY(SELECT v -> (c.value ->> 'name') FROM unnest(other) v)) of_column(these, those)
      WHERE NOT (these @> those AND these <@ those))
    END,
    CASE WHEN other IS NULL THEN steps.key END
  FROM steps,
    LATERAL (SELECT CASE op WHEN 'i' THEN earlier_values ELSE later_values END) halves(other)
  WHERE (op = 'i' OR op = 'd' AND coalesce(later_op, 'i') = 'i')
    AND ("values" @> other AND "values" <@ other) IS NOT TRUE;
END $$;
