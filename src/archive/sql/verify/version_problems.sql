-- Versions that are missing, and whatever is stored with no ledger entry.
CREATE OR REPLACE FUNCTION archive.version_problems(t archive.tables) RETURNS SETOF archive.problem
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN QUERY
  SELECT NULL::bigint, generation, least(expected, version), 'the version is not accounted for'
  FROM (
    SELECT c.generation, c.version,
      lag(c.version + 1, 1, g.first_version) OVER (PARTITION BY c.generation ORDER BY c.version) AS expected
    FROM archive.commits c
    LEFT JOIN archive.generations g USING (table_id, generation)
    WHERE c.table_id = t.id) versions
  WHERE version IS DISTINCT FROM expected;

  RETURN QUERY
  WITH claims AS (
    SELECT generation, version, CASE status WHEN 'gap' THEN 'gap' ELSE 'capture' END AS kind
    FROM archive.commits
    WHERE table_id = t.id AND status <> 'pending'
    UNION ALL
    SELECT c.generation, c.version, CASE WHEN b.is_baseline THEN 'baseline' ELSE 'capture' END
    FROM archive.commits c
    JOIN archive.batches b ON b.commit_id = c.id
    WHERE c.table_id = t.id
    UNION ALL
    SELECT generation, first_version, 'generation'
    FROM archive.generations
    WHERE table_id = t.id
  )
  SELECT NULL::bigint, generation, version, format('the %s has no ledger entry', kind)
  FROM (
    SELECT * FROM claims
    EXCEPT
    SELECT generation, version, kind FROM archive.ledger WHERE table_id = t.id) unrecorded;
END $$;
