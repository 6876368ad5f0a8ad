-- The hashes of 1,000,000 changes' leaves, 10,000 at a time. Printing jsonb is most of the work, so the server's
-- parallel workers share it.
-- Fence: each group is a query of its own, and workers are said to cost nothing. A batch that was just copied has no
-- statistics, and the planner would not split one scan of it.
CREATE OR REPLACE FUNCTION archive.leaf_groups(batch bigint, in_period smallint, first_seq bigint, final_seq bigint)
RETURNS TABLE (rows bigint, last_seq integer, hash bytea)
LANGUAGE plpgsql STABLE SET parallel_setup_cost = 0 SET parallel_tuple_cost = 0 SET work_mem = '16MB' AS $$
DECLARE
  one_group CONSTANT text := $group$
    SELECT count(*), max(seq), sha256(string_agg(leaf, ''))
    FROM (
      SELECT seq, archive.change_leaf(x) AS leaf
      FROM archive.changes x
      WHERE batch_id = %s AND period = %s AND seq >= %s AND seq < %s
      ORDER BY seq) in_order
    HAVING count(*) > 0$group$;
BEGIN
  RETURN QUERY EXECUTE (
    SELECT string_agg(format(one_group, batch, in_period, start, start + 10000), ' UNION ALL ') || ' ORDER BY 2'
    FROM generate_series(first_seq, least(final_seq, first_seq + 990000), 10000) start);
END $$;
