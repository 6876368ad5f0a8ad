-- Some of one version's changes, from the `first` in it. They are found by number, however many come before.
CREATE OR REPLACE FUNCTION audit.changes_from(name text, of_generation integer, of_version bigint, first bigint, most integer)
RETURNS SETOF audit.changes
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
SET jit = off
AS $$
DECLARE
  t archive.tables := archive.readable_table(name);
  automation text[] := (SELECT v.automation FROM archive.visible_tables v WHERE v.id = t.id);
BEGIN
  RETURN QUERY
  SELECT
    t.name, x.generation, x.version, x.seq, x.op, x.key, x.before, x.after, x.changed_columns, x.paired_by,
    x.committed_at, x.user_name, x.operation, archive.writer_kind(automation, x.user_name, x.user_id), x.job_id
  FROM archive.whole_changes x
  WHERE (x.table_id, x.generation, x.version) = (t.id, of_generation, of_version)
    AND x.first_seq > first - 250 AND x.first_seq < first + most
    AND NOT x.is_baseline AND x.batch_seq >= first AND x.batch_seq < first + most
  ORDER BY x.batch_seq;
END $$;
