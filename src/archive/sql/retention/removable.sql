-- The batches between the table's cut and a later one.
CREATE OR REPLACE FUNCTION archive.batches_through(of_table integer, earlier bigint[], cut bigint[])
RETURNS SETOF archive.batches
LANGUAGE sql STABLE AS $$
  SELECT b.*
  FROM archive.commits c
  JOIN archive.batches b ON b.commit_id = c.id
  WHERE c.table_id = of_table
    AND (c.generation, c.version) >= (earlier[1]::integer, earlier[2]) AND (c.generation, c.version) <= (cut[1]::integer, cut[2])
    AND ARRAY[c.generation, c.version, b.is_baseline::integer] > earlier
    AND ARRAY[c.generation, c.version, b.is_baseline::integer] <= cut
$$;

-- What a new cut takes, as its ledger entry lists it: every batch from the first version that is named here up to the cut.
CREATE OR REPLACE FUNCTION archive.removable(of_table integer, cut bigint[]) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
  earlier bigint[] := archive.expired_through(of_table);
BEGIN
  RETURN (
    SELECT jsonb_strip_nulls(jsonb_build_object(
      'commits', count(*),
      'first_generation', (min(ARRAY[generation, version]))[1],
      'first_version', (min(ARRAY[generation, version]))[2],
      'last_committed_at', archive.utc_text(max(committed_at))))
    FROM archive.commits
    WHERE table_id = of_table
      AND (generation, version) > (earlier[1]::integer, earlier[2]) AND (generation, version) <= (cut[1]::integer, cut[2])
  ) || (
    SELECT jsonb_build_object(
      'batches', count(*),
      'changes', coalesce(sum(rows) FILTER (WHERE NOT is_baseline), 0),
      'baseline_rows', coalesce(sum(rows) FILTER (WHERE is_baseline), 0),
      'partitions', coalesce(jsonb_agg(DISTINCT period) FILTER (WHERE rows > 0), '[]'))
    FROM archive.batches_through(of_table, earlier, cut));
END $$;
