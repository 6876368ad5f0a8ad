-- What the changes after one version and up to another add up to, `with_baseline` from the baseline of the first: each row
-- in the columns of the last, with its number of copies. That is negative for a row that was removed and not added.
-- It is one plain query, so that the planner takes it into its caller's.
CREATE OR REPLACE FUNCTION archive.replayed(
  of_table integer, of_generation integer, after_version bigint, with_baseline boolean, up_to bigint, runs archive.carry_run[])
RETURNS TABLE (value jsonb, copies bigint)
LANGUAGE sql STABLE
AS $$
  SELECT
    CASE
      WHEN side.plan IS NOT NULL
        THEN (stored - side.dropped) || coalesce(side.added, '{}') || archive.carry(stored, side.plan)
      WHEN side.dropped IS NOT NULL THEN (stored - side.dropped) || coalesce(side.added, '{}')
      WHEN side.added IS NOT NULL THEN stored || side.added
      ELSE stored
    END,
    sum(side.n)
  FROM (
      -- A batch's new rows count +1, and its old rows -1. Those are in the schema of the version before.
      SELECT b.id, b.period, n, run.dropped, run.added, run.plan
      FROM archive.commits c,
        LATERAL (
          SELECT * FROM archive.batches WHERE commit_id = c.id AND is_baseline = (c.version = after_version) OFFSET 0) b,
        LATERAL (VALUES (1, b.rows - coalesce(b.deleted, 0), c.version), (-1, b.deleted + b.updated, c.version - 1)) two(n, rows, at),
        LATERAL (SELECT (runs[width_bucket(at, ARRAY(SELECT version FROM unnest(runs))) + 1]).*) run
      WHERE (c.table_id, c.generation) = (of_table, of_generation)
        AND c.version BETWEEN after_version + (NOT with_baseline)::integer AND up_to
        AND two.rows > 0
      -- Fence: a run is picked once for a batch, and only these batches are read.
      OFFSET 0) side,
    LATERAL (
      SELECT CASE side.n WHEN 1 THEN after ELSE archive.whole_before(partial, before, after) END AS stored
      FROM (
        SELECT unnest(partial) AS partial, unnest(CASE side.n WHEN -1 THEN before END) AS before, unnest(after) AS after
        FROM archive.blocks
        WHERE (batch_id, period) = (side.id, side.period)) x
      OFFSET 0) x
  WHERE stored IS NOT NULL
  GROUP BY 1
  HAVING sum(side.n) <> 0
$$;

-- The table's rows at a version, or an error that says why they can't be known.
CREATE OR REPLACE FUNCTION archive.rows_at(t archive.tables, of_generation integer, at_version bigint) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE
-- Fence: the planner's estimates could have the query compiled, which takes longer than a small replay.
SET jit = off
SET work_mem = '64MB'
AS $$
DECLARE
  start bigint := (archive.replay_start(t, of_generation, at_version)).baseline_version;
  runs archive.carry_run[] := archive.carry_runs(t.id, of_generation, start, at_version);
BEGIN
  RETURN QUERY
  SELECT value
  FROM archive.replayed(t.id, of_generation, start, true, at_version, runs),
    generate_series(1, CASE WHEN copies < 0 THEN archive.inconsistent(t.name) ELSE copies END);
END $$;
