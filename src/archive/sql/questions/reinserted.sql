-- The deletes and inserts that together changed one of these columns. An insert counts if its key was in the table
-- before, however long ago and in any generation, with other values; and so does the delete just before it. Columns are
-- given by their ids in audit.columns.
--
-- It gives at least those from `first` to `last`, each a generation and a version; or, with `keys`, those of these keys.
CREATE OR REPLACE FUNCTION audit.reinserted(
  name text, key_ids integer[], compared_ids integer[], first bigint[], last bigint[], keys jsonb[])
RETURNS TABLE (generation integer, version bigint, seq bigint, is_insert boolean, differing integer[])
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
-- Fence: the planner's high estimates would have a small search compiled, and its sort done twice.
SET jit = off
SET enable_hashagg = off
SET work_mem = '64MB'
AS $$
#variable_conflict use_column
DECLARE
  t archive.tables := archive.readable_table(name);
  layouts archive.layout[] := archive.layouts(t);
  by_key jsonb := archive.latest_columns(layouts, key_ids);
  compared jsonb := archive.latest_columns(layouts, compared_ids);
  key_names text[] := ARRAY(SELECT value ->> 'name' FROM jsonb_each(by_key));
  -- The index finds a key's changes only if all were filed under the key as it is today.
  is_indexed boolean := NOT EXISTS (
    SELECT
    FROM unnest(layouts) l, jsonb_each(by_key) k
    WHERE NOT (l.key_columns @> key_names AND l.key_columns <@ key_names)
      OR (l.after -> k.key -> 'name', l.after -> k.key -> 'type') IS DISTINCT FROM (k.value -> 'name', k.value -> 'type')
      OR (l.before -> k.key -> 'name', l.before -> k.key -> 'type') <> (k.value -> 'name', k.value -> 'type'));
  inside bigint;
BEGIN
  IF is_indexed AND keys IS NULL THEN
    SELECT coalesce(sum(inserted + deleted), 0)
    INTO inside
    FROM archive.commits c
    JOIN archive.batches b ON b.id = c.id
    WHERE c.table_id = t.id
      AND (c.generation, c.version) >= (first[1]::integer, first[2])
      AND (c.generation, c.version) <= (last[1]::integer, last[2]);
    IF inside = 0 THEN
      RETURN;
    END IF;

    -- Looking a key up costs about as much as reading ten changes in order.
    is_indexed := inside < 1000 OR 10 * inside < (
      SELECT sum(b.rows) FROM archive.commits c JOIN archive.batches b ON b.commit_id = c.id WHERE c.table_id = t.id);

    -- A load of new keys edits nothing, and the index tells that without a row being taken apart.
    IF NOT EXISTS (
      SELECT
      FROM archive.commits c
      JOIN archive.batches b ON b.id = c.id,
        generate_series(0, b.rows - 1, 10000) start,
        -- Fence: the keys are looked up 10,000 at a time. The first that has another change, but for a later update,
        -- ends the search.
        LATERAL (
          SELECT array_agg(key::jsonb) AS keys, count(*) AS changes
          FROM archive.stored_changes
          WHERE (batch_id, period) = (b.id, b.period) AND first_seq > start AND first_seq <= start + 10000 AND op <> 'u'
          OFFSET 0) own
      WHERE c.table_id = t.id AND b.inserted + b.deleted > 0
        AND (c.generation, c.version) >= (first[1]::integer, first[2])
        AND (c.generation, c.version) <= (last[1]::integer, last[2])
        AND (array_position(own.keys, NULL) IS NOT NULL OR own.changes <> (
          SELECT count(*)
          FROM archive.changes_under(t.id, own.keys) other
          WHERE other.op <> 'u' OR (
            SELECT (later.generation, later.version) <= (c.generation, c.version)
            FROM archive.commits later
            WHERE later.id = other.batch_id))))
    THEN
      RETURN;
    END IF;
  END IF;

  IF NOT is_indexed THEN
    RETURN QUERY
    SELECT generation, version, seq, is_insert, column_ids
    FROM archive.edits_among(t, layouts, by_key, compared, '{1, 0}', ARRAY[t.generation, 9007199254740991], NULL)
    WHERE open_key IS NULL;
    RETURN;
  END IF;

  RETURN QUERY
  WITH near AS (
    SELECT * FROM archive.edits_among(t, layouts, by_key, compared, first, last, NULL) WHERE keys IS NULL
  )
  SELECT generation, version, seq, is_insert, column_ids FROM near WHERE open_key IS NULL
  UNION ALL
  SELECT generation, version, seq, is_insert, column_ids
  FROM archive.edits_among(
    t, layouts, by_key, compared, NULL, NULL, coalesce(keys, ARRAY(SELECT open_key FROM near WHERE open_key IS NOT NULL)))
  WHERE open_key IS NULL;
END $$;
