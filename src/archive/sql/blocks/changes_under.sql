-- A table's stored changes that have one of these keys, found by the index.
CREATE OR REPLACE FUNCTION archive.changes_under(of_table integer, wanted jsonb[]) RETURNS SETOF archive.stored_changes
LANGUAGE plpgsql STABLE ROWS 10
-- Fence: with stale statistics, as after a large capture, every table's blocks would be scanned for one key.
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
  RETURN QUERY
  WITH sought AS (
    SELECT DISTINCT archive.slot_in(of_table, filed) AS slot
    FROM unnest(wanted) key,
      LATERAL (SELECT jsonb_path_query_first(key, 'strict $.* ? (@.abs() < 1e15)', silent => true)::bigint OFFSET 0) n(number),
      LATERAL (VALUES (jsonb_hash(key)), (number), (~(number >> 6))) each_way(filed)
    WHERE filed IS NOT NULL
  ),
  -- A search takes time for each of its slots and each block that it finds, so it gets a few slots at a time.
  searches AS (
    SELECT array_agg(slot) AS slots FROM (SELECT slot, row_number() OVER () / 64 AS search FROM sought) s GROUP BY search
  ),
  found AS (
    SELECT DISTINCT k.*
    FROM searches s,
      LATERAL (SELECT batch_id, period, first_seq FROM archive.blocks WHERE slots && s.slots AND table_id = of_table OFFSET 0) k
  )
  SELECT x.*
  FROM found f,
    LATERAL (
      SELECT * FROM archive.stored_changes WHERE (batch_id, period, first_seq) = (f.batch_id, f.period, f.first_seq) OFFSET 0) x
  -- Fence: IS TRUE keeps the keys a hashed list, where a join might read the blocks again for each.
  WHERE (x.key::jsonb IN (SELECT unnest(wanted))) IS TRUE;
END $$;
