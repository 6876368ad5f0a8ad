-- Stores a baseline at the first version by which the changes since the last one outnumber the table's rows five times,
-- and 10,000. A replay then costs what its rows cost, however long the history. It returns whether it stored one.
CREATE OR REPLACE FUNCTION archive.shorten_replay(of_table integer) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  t archive.tables := (SELECT stored FROM archive.tables stored WHERE id = of_table);
  last bigint := (SELECT max(version) FROM archive.commits WHERE (table_id, generation) = (t.id, t.generation));
  start bigint;
  start_rows bigint;
  due record;
BEGIN
  IF NOT archive.wants_baselines(t.settings)
    OR NOT pg_try_advisory_xact_lock(hashtext('delta-audit removal'), coalesce(t.twin_of, t.id))
  THEN
    RETURN false;
  END IF;

  SELECT c.version, b.rows INTO start, start_rows
  FROM archive.commits c,
    LATERAL (SELECT rows FROM archive.batches WHERE commit_id = c.id AND is_baseline OFFSET 0) b
  WHERE (c.table_id, c.generation) = (t.id, t.generation)
  ORDER BY c.version DESC
  LIMIT 1;

  -- The last version is left alone: it has room for one baseline, and the source's may be wanted there.
  SELECT * INTO due
  FROM (
    SELECT
      c.id, c.version, b.is_complete IS NOT TRUE OR c.owes_baseline AS is_blocked,
      sum(b.rows) OVER so_far AS changes, coalesce(start_rows, 0) + sum(b.inserted - b.deleted) OVER so_far AS rows
    FROM archive.commits c
    LEFT JOIN LATERAL (SELECT * FROM archive.batches WHERE id = c.id OFFSET 0) b ON true
    WHERE (c.table_id, c.generation) = (t.id, t.generation) AND c.version > coalesce(start, -1) AND c.version < last
    WINDOW so_far AS (ORDER BY c.version ROWS UNBOUNDED PRECEDING)) versions
  WHERE is_blocked OR changes > greatest(5 * rows, 10000)
    AND (t.settings ->> 'snapshot' = 'always' OR rows <= (t.settings ->> 'snapshotMaxRows')::bigint)
  ORDER BY version
  LIMIT 1;
  IF NOT FOUND OR due.is_blocked THEN
    RETURN false;
  END IF;

  PERFORM FROM archive.commits WHERE id = due.id FOR NO KEY UPDATE;
  PERFORM archive.record_batches(baseline, '[{}]', '{}')
  FROM archive.copy_baseline(t, t.generation, due.version) baseline
  WHERE baseline IS NOT NULL;
  RETURN FOUND;
EXCEPTION WHEN SQLSTATE 'DA409' THEN
  -- Those rows can't be known, as `as_of` says to whoever asks.
  RETURN false;
END $$;
