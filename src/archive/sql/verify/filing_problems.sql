-- What no hash shows, and decides whether a question finds a change: each is worked out again.
CREATE OR REPLACE FUNCTION archive.filing_problems(t archive.tables) RETURNS SETOF archive.problem
LANGUAGE plpgsql STABLE AS $$
BEGIN
  -- A leaf runs `op` and `paired_by` together, so an empty `op` with its letter in `paired_by` hashes alike.
  RETURN QUERY
  SELECT DISTINCT NULL::bigint, c.generation, c.version, 'a change was hidden from its row''s history'
  FROM archive.commits c
  JOIN archive.batches b ON b.commit_id = c.id
  JOIN archive.changes x ON (x.batch_id, x.period) = (b.id, b.period)
  WHERE c.table_id = t.id AND (
    x.table_id <> t.id
    OR x.op = ''
    OR x.key_number IS NOT NULL AND x.key_number IS DISTINCT FROM archive.key_number(x.key::jsonb));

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
