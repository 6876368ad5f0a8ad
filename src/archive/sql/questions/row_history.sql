-- `digests` maps a hashed column's name to a list of hashes, for a column that is hashed in only some versions.
CREATE OR REPLACE FUNCTION audit.row_history(name text, key jsonb, digests jsonb DEFAULT NULL)
RETURNS SETOF audit.changes
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
-- Fence: compiling a look-up takes longer than running it.
SET jit = off
-- Fence: its queries, and those that it calls, would be planned again for each key.
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
  t archive.tables := archive.readable_table(name);
  layouts archive.layout[] := archive.layouts(t);
  automation text[] := (SELECT v.automation FROM archive.visible_tables v WHERE v.id = t.id AND t.settings ? 'automation');
BEGIN
  RETURN QUERY
  SELECT
    t.name,
    c.generation,
    f.version,
    f.seq,
    CASE f.op WHEN 'i' THEN 'insert' WHEN 'u' THEN 'update' WHEN 'd' THEN 'delete' WHEN 's' THEN 'snapshot' END,
    f.key,
    f.before,
    f.after,
    CASE WHEN f.changed_columns IS NOT NULL THEN ARRAY(SELECT jsonb_array_elements_text(f.changed_columns)) END,
    CASE f.paired_by WHEN 'k' THEN 'key' WHEN 'r' THEN 'row_id' WHEN 'i' THEN 'inferred' END,
    c.committed_at,
    c.user_name,
    c.operation,
    archive.writer_kind(automation, c.user_name, c.user_id),
    c.job_id
  FROM archive.find_changes(t, layouts, archive.resolve_key(t, layouts, row_history.key, digests)) f,
    LATERAL (
      SELECT commits.*
      FROM archive.batches
      JOIN archive.commits ON commits.id = commit_id
      WHERE batches.id = f.batch_id
      -- Fence: the planner expects 1,000 rows of a function, and for that many might scan every batch and commit.
      OFFSET 0
    ) c
  ORDER BY c.generation, f.version, f.seq;

  IF EXISTS (SELECT FROM archive.commits WHERE table_id = t.id AND status = 'gap')
    OR EXISTS (SELECT FROM archive.commits WHERE table_id = t.id AND status = 'pending')
  THEN
    RAISE WARNING '% has gaps or pending versions, which may hold changes of this row. '
      'audit.missing lists them.', t.name;
  ELSIF archive.expired_through(t.id) > '{0, 0, 0}' THEN
    RAISE WARNING '% has expired versions, which may have held changes of this row. audit.missing lists them.', t.name;
  END IF;
END $$;
