-- What no hash shows, and decides whether a question finds a change: each is worked out again.
CREATE OR REPLACE FUNCTION archive.filing_problems(t archive.tables, runs archive.run[]) RETURNS SETOF archive.problem
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN QUERY
  SELECT DISTINCT NULL::bigint, c.generation, c.version, problem
  FROM archive.commits c
  JOIN archive.batches b ON b.commit_id = c.id,
    -- Fence: only these batches' blocks are read.
    LATERAL (
      SELECT CASE
        -- A leaf runs `op` and `paired_by` together, so an empty `op` with its letter in `paired_by` hashes alike.
        WHEN k.table_id <> t.id OR (k.ops <@ '{i, u, d, s}') IS NOT TRUE OR cardinality(k.ops) NOT BETWEEN 1 AND 250
          OR k.slots IS DISTINCT FROM archive.slots_of(t.id, k.keys)
          THEN 'a change was hidden from its row''s history'
        -- Either could hold the first salt of an erased change.
        WHEN CASE WHEN k.seed IS NULL THEN length(k.salts) IS DISTINCT FROM 16 * cardinality(k.ops)
          ELSE k.salts IS NOT NULL OR k.sealed_hashes IS NOT NULL END
          THEN 'a block has salts that it should not have'
        END AS problem
      FROM archive.blocks k
      WHERE (k.batch_id, k.period) = (b.id, b.period)
      OFFSET 0) k
  WHERE c.table_id = t.id AND archive.is_in_runs(runs, c.generation, c.version) AND problem IS NOT NULL;

  RETURN QUERY
  SELECT NULL::bigint, c.generation, c.version, CASE
    WHEN (b.commit_id, b.is_baseline) <> (c.id, false) THEN 'the changes of another version are filed under this one'
    ELSE 'a value was given another form that hashes alike'
    END
  FROM archive.commits c
  LEFT JOIN archive.batches b ON b.id = c.id
  WHERE c.table_id = t.id AND (
    (b.commit_id, b.is_baseline) <> (c.id, false)
    OR archive.is_odd_time(c.committed_at)
    OR archive.is_odd_time(c.settled_at)
    OR array_lower(c.renamed, 1) <> 1
    OR 'null' IN (c.metrics, b.carry));

  RETURN QUERY
  SELECT NULL::bigint, first.generation, first.version, 'a schema is missing, or is filed under another''s hash'
  FROM (
    SELECT DISTINCT ON (used.id) used.id, c.generation, c.version
    FROM archive.commits c
    JOIN archive.batches b ON b.commit_id = c.id,
      LATERAL (VALUES (b.before_schema), (b.after_schema)) used(id)
    WHERE c.table_id = t.id AND used.id IS NOT NULL
    ORDER BY used.id, c.generation, c.version) first
  WHERE NOT EXISTS (
    SELECT
    FROM archive.schemas s
    WHERE s.id = first.id AND s.hash = archive.json_hash(s.definition));
END $$;
