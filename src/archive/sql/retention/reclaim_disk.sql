-- Gives back the disk of what has expired from a partition, or with null from archive.commits, by writing it anew. That
-- holds up every question and capture meanwhile, so it is done only where 256 MB or less is left, and only if the table
-- is free within seconds. It returns the table's name where it was not done.
--
-- CLUSTER keeps what an older snapshot can still see. After TRUNCATE or DROP, a question that is running would find no
-- changes, and no caveat either.
CREATE OR REPLACE FUNCTION archive.reclaim_disk(period smallint) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s' SET jit = off AS $$
DECLARE
  most CONSTANT bigint := 256 * 2 ^ 20;
  target regclass := 'archive.' || coalesce(archive.partition_name(period), 'commits');
  is_large boolean := pg_total_relation_size(target) > most;
BEGIN
  IF is_large AND period IS NOT NULL THEN
    -- The sizes are in each block's own row, and the sum stops at the limit.
    SELECT EXISTS (
      SELECT
      FROM (
        SELECT sum(
          200 + coalesce(pg_column_size(before), 0) + coalesce(pg_column_size(after), 0) + coalesce(pg_column_size(keys), 0)
            + coalesce(pg_column_size(salts), 0) + 10 * coalesce(pg_column_size(slots), 0)
        ) OVER (ROWS UNBOUNDED PRECEDING) AS bytes
        FROM archive.blocks k
        WHERE k.period = reclaim_disk.period) so_far
      WHERE bytes > most)
    INTO is_large;
  END IF;
  IF is_large THEN
    RETURN target;
  END IF;

  EXECUTE format('CLUSTER %s USING %I', target, (
    SELECT relname FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid = target AND indisprimary));
  EXECUTE format('ALTER TABLE %s SET WITHOUT CLUSTER', target);
  RETURN NULL;
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
  RETURN target;
END $$;
