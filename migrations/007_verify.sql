-- Recomputes every hash of one table's archive, and returns what is wrong, earliest first. No row means all is well.
CREATE FUNCTION audit.verify(name text)
RETURNS TABLE ("position" bigint, generation integer, version bigint, problem text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
#variable_conflict use_column
DECLARE
  t archive.tables := archive.readable_table(verify.name);
BEGIN
  RETURN QUERY
  WITH entries AS MATERIALIZED (
    SELECT l.*, l.position = row_number() OVER chain
      AND l.hash = archive.entry_hash(lag(l.hash) OVER chain, t.name, l) AS is_chained
    FROM archive.ledger l WHERE l.table_id = t.id WINDOW chain AS (ORDER BY l.position)
  ), entry_problems AS (
    SELECT e.position, e.generation, e.version, CASE
      WHEN e.is_chained IS NOT TRUE THEN 'the ledger entry was altered, or one before it is missing'
      WHEN e.kind = 'generation' THEN CASE WHEN NOT EXISTS (
        SELECT FROM archive.generations g WHERE (g.table_id, g.generation, g.first_version) = (t.id, e.generation, e.version)
      ) THEN 'the generation''s first version was altered' END
      WHEN e.kind = 'settings' THEN NULL
      WHEN c.id IS NULL THEN 'the commit is missing'
      WHEN e.kind IN ('capture', 'gap') AND e.detail ->> 'commit' IS DISTINCT FROM encode(archive.commit_hash(c), 'hex')
        THEN 'the commit''s who, when or parameters were altered'
      WHEN e.kind = 'gap' THEN CASE WHEN c.status <> 'captured'
        AND (c.gap_reason, c.settled_at) IS DISTINCT FROM (e.detail ->> 'reason', e.recorded_at)
        THEN 'the gap was altered' END
      WHEN b.id IS NULL THEN 'the changes are missing'
      WHEN e.kind = 'capture' AND (c.status, c.settled_at, b.id) IS DISTINCT FROM ('captured', e.recorded_at, c.id)
        THEN 'the commit''s status was altered'
      WHEN e.detail IS DISTINCT FROM archive.batch_detail(b, c) THEN 'the counts or the schema were altered'
      WHEN e.digest IS DISTINCT FROM (archive.rows_digest(b.id, b.period)).digest
        THEN 'a change was altered, added or removed'
      WHEN c.sealed_hash IS NOT NULL
        OR EXISTS (SELECT FROM archive.changes x WHERE (x.batch_id, x.period) = (b.id, b.period) AND x.sealed_hash IS NOT NULL)
        THEN 'values were erased with no record of it'
      END AS problem
    FROM entries e
    LEFT JOIN archive.commits c ON (c.table_id, c.generation, c.version) = (t.id, e.generation, e.version)
    LEFT JOIN archive.batches b ON b.commit_id = c.id AND b.is_baseline = (e.kind = 'baseline')
  ), claims AS (
    SELECT c.generation, c.version, CASE c.status WHEN 'gap' THEN 'gap' ELSE 'capture' END AS kind
    FROM archive.commits c WHERE c.table_id = t.id AND c.status <> 'pending'
    UNION
    SELECT c.generation, c.version, CASE WHEN b.is_baseline THEN 'baseline' ELSE 'capture' END
    FROM archive.commits c JOIN archive.batches b ON b.commit_id = c.id WHERE c.table_id = t.id
    UNION
    SELECT g.generation, g.first_version, 'generation' FROM archive.generations g WHERE g.table_id = t.id
  ), versions AS (
    SELECT c.generation, c.version,
      lag(c.version + 1, 1, g.first_version) OVER (PARTITION BY c.generation ORDER BY c.version) AS expected
    FROM archive.commits c LEFT JOIN archive.generations g USING (table_id, generation) WHERE c.table_id = t.id
  )
  SELECT * FROM entry_problems p WHERE p.problem IS NOT NULL
  UNION ALL
  SELECT NULL, generation, version, format('the %s has no ledger entry', kind)
  FROM (SELECT * FROM claims EXCEPT SELECT e.generation, e.version, e.kind FROM entries e) unrecorded
  UNION ALL
  SELECT NULL, generation, least(expected, version), 'the version is not accounted for'
  FROM versions WHERE version IS DISTINCT FROM expected
  ORDER BY 1, 2, 3;
END $$;
