-- The hashes of 1,000,000 changes' leaves, 10,000 at a time. The server's parallel workers share the work.
-- Fence: each group is a query of its own, and workers are said to cost nothing. A batch that was just copied has no
-- statistics, and the planner would not split one scan of it.
CREATE OR REPLACE FUNCTION archive.leaf_groups(batch bigint, in_period smallint, from_seq bigint, to_seq bigint)
RETURNS TABLE (rows bigint, last_block integer, hash bytea)
LANGUAGE plpgsql STABLE SET parallel_setup_cost = 0 SET parallel_tuple_cost = 0 AS $$
DECLARE
  one_group CONSTANT text := $group$
    SELECT sum(cardinality(ops)), max(first_seq), sha256(string_agg(archive.block_leaves(k), '' ORDER BY first_seq))
    FROM archive.blocks k
    WHERE batch_id = %s AND period = %s AND first_seq >= %s AND first_seq < %s
    HAVING count(*) > 0$group$;
BEGIN
  RETURN QUERY EXECUTE (
    SELECT string_agg(format(one_group, batch, in_period, start, start + 10000), ' UNION ALL ') || ' ORDER BY 2'
    FROM generate_series(from_seq, least(to_seq, from_seq + 990000), 10000) start);
END $$;
