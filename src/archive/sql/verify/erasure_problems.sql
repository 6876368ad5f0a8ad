-- What is sealed must be listed by an erasure, and what is listed must be sealed, and be as the latest one left it.
-- Of a commit that has expired, nothing may be left.
CREATE OR REPLACE FUNCTION archive.erasure_problems(t archive.tables, runs archive.run[]) RETURNS SETOF archive.problem
LANGUAGE plpgsql STABLE AS $$
DECLARE
  cut bigint[] := archive.expired_through(t.id);
BEGIN
  RETURN QUERY
  SELECT NULL::bigint, generation, version, 'expired values were put back'
  FROM archive.commits
  WHERE table_id = t.id AND ARRAY[generation, version, 0] <= cut AND num_nonnulls(salt, user_metadata, parameters, raw) > 0;

  RETURN QUERY
  WITH sealed AS (
    SELECT c.generation, c.version, c.id AS batch_id, 0 AS seq,
      archive.values_hash(c.salt, to_jsonb(c.user_metadata)::text, c.parameters, c.raw) AS remainder
    FROM archive.commits c
    WHERE c.table_id = t.id AND c.sealed_hash IS NOT NULL AND ARRAY[c.generation, c.version, 0] > cut
    UNION ALL
    SELECT c.generation, c.version, b.id, x.seq, archive.values_hash(x.salt, x.key, x.before, x.after)
    FROM archive.commits c
    JOIN archive.batches b ON b.commit_id = c.id
    JOIN archive.blocks k ON (k.batch_id, k.period) = (b.id, b.period),
      archive.salted_changes(k) x
    WHERE c.table_id = t.id AND archive.is_in_runs(runs, c.generation, c.version)
      AND k.sealed_hashes IS NOT NULL AND x.sealed_hash IS NOT NULL
  ), listed AS (
    SELECT DISTINCT ON (x.batch_id, x.seq) x.batch_id, x.seq, x.remainder
    FROM archive.erasures r
    JOIN archive.erased x ON x.erasure_id = r.id
    WHERE r.table_id = t.id
    ORDER BY x.batch_id, x.seq, r.id DESC
  )
  SELECT DISTINCT NULL::bigint, coalesce(s.generation, c.generation, t.generation), coalesce(s.version, c.version), CASE
    WHEN l.seq IS NULL THEN 'values were erased with no record of it'
    WHEN s.seq IS NULL THEN 'erased values were put back'
    ELSE 'what an erasure left was altered'
    END
  FROM sealed s
  FULL JOIN listed l USING (batch_id, seq)
  LEFT JOIN archive.commits c
    ON c.id = coalesce((SELECT commit_id FROM archive.batches WHERE id = l.batch_id), l.batch_id)
  WHERE (s.remainder = l.remainder) IS NOT TRUE
    AND (ARRAY[c.generation, c.version, (c.id <> l.batch_id)::integer] > cut OR c.id IS NULL)
    AND (l.seq = 0 OR c.id IS NULL OR archive.is_in_runs(runs, c.generation, c.version));

  RETURN QUERY
  SELECT NULL::bigint, t.generation, NULL::bigint, 'an erasure has no ledger entry'
  WHERE EXISTS (
    SELECT to_jsonb(id) FROM archive.erasures WHERE table_id = t.id
    EXCEPT
    SELECT detail -> 'erasure' FROM archive.ledger WHERE table_id = t.id AND kind = 'erasure');
END $$;
