-- Recomputes every hash of one table's archive, and returns what is wrong, earliest first. No row means all is well.
CREATE OR REPLACE FUNCTION audit.verify(name text)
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
      WHEN e.kind IN ('settings', 'unmask', 'waiver') THEN NULL
      WHEN e.kind = 'erasure' THEN CASE WHEN NOT EXISTS (
        SELECT FROM archive.erasures r
        WHERE r.table_id = t.id AND to_jsonb(r.id) = e.detail -> 'erasure' AND archive.erasure_digest(r) = e.digest
      ) THEN 'the record of the erasure was altered' END
      WHEN c.id IS NULL THEN 'the commit is missing'
      WHEN e.kind = 'gap' AND e.detail ? 'unread' AND (e.generation, e.version) IN (
        SELECT r.generation, r.version FROM entries r WHERE r.kind = 'gap' AND r.detail ? 'recovered') THEN NULL
      WHEN e.kind IN ('capture', 'gap') AND e.detail ->> 'commit' IS DISTINCT FROM encode(archive.commit_hash(c), 'hex')
        THEN 'the commit''s who, when or parameters were altered'
      WHEN e.kind = 'gap' THEN CASE WHEN c.status <> 'captured'
        AND (c.gap_reason, archive.utc_text(c.settled_at))
          IS DISTINCT FROM (e.detail ->> 'reason', coalesce(e.detail ->> 'recovered', archive.utc_text(e.recorded_at)))
        THEN 'the gap was altered' END
      WHEN b.id IS NULL THEN 'the changes are missing'
      WHEN e.kind = 'capture' AND (c.status, c.settled_at, b.id) IS DISTINCT FROM ('captured', e.recorded_at, c.id)
        THEN 'the commit''s status was altered'
      WHEN e.detail IS DISTINCT FROM archive.batch_detail(b, c) || jsonb_strip_nulls(jsonb_build_object('table_rows', b.table_rows))
        THEN 'the counts or the schema were altered'
      WHEN archive.rows_digest(b.id, b.period)::text IS DISTINCT FROM (e.digest, b.rows)::text
        THEN 'a change was altered, added or removed'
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
  ), sealed AS (
    SELECT c.generation, c.version, c.id AS batch_id, 0 AS seq,
      archive.values_hash(c.salt, to_jsonb(c.user_metadata)::text, c.parameters, c.raw) AS remainder
    FROM archive.commits c WHERE c.table_id = t.id AND c.sealed_hash IS NOT NULL
    UNION ALL
    SELECT c.generation, c.version, b.id, x.seq, archive.values_hash(x.salt, x.key, x.before, x.after)
    FROM archive.commits c JOIN archive.batches b ON b.commit_id = c.id
    JOIN archive.changes x ON (x.batch_id, x.period) = (b.id, b.period)
    WHERE c.table_id = t.id AND x.sealed_hash IS NOT NULL
  ), recorded_erasures AS (
    SELECT r.id FROM archive.erasures r JOIN entries e ON e.kind = 'erasure' AND e.detail -> 'erasure' = to_jsonb(r.id)
    WHERE r.table_id = t.id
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
  UNION ALL
  SELECT DISTINCT NULL::bigint, s.generation, s.version, CASE WHEN listed.remainder IS NULL
    THEN 'values were erased with no record of it' ELSE 'what an erasure left was altered' END
  FROM sealed s LEFT JOIN LATERAL (
    SELECT x.remainder FROM archive.erased x
    WHERE (x.batch_id, x.seq) = (s.batch_id, s.seq) AND x.erasure_id IN (SELECT id FROM recorded_erasures)
    ORDER BY x.erasure_id DESC LIMIT 1) listed ON true
  WHERE (s.remainder = listed.remainder) IS NOT TRUE
  UNION ALL
  SELECT DISTINCT NULL::bigint, c.generation, c.version, 'a change was hidden from its row''s history'
  FROM archive.commits c JOIN archive.batches b ON b.commit_id = c.id
  JOIN archive.changes x ON (x.batch_id, x.period) = (b.id, b.period)
  WHERE c.table_id = t.id
    AND (x.table_id <> t.id OR x.key_number IS NOT NULL AND x.key_number IS DISTINCT FROM archive.key_number(x.key::jsonb))
  UNION ALL
  SELECT NULL, t.generation, NULL, 'an erasure has no ledger entry'
  WHERE EXISTS (SELECT FROM archive.erasures r WHERE r.table_id = t.id AND r.id NOT IN (SELECT id FROM recorded_erasures))
  UNION ALL
  SELECT NULL, t.generation, NULL, 'the table''s generation was altered'
  WHERE t.generation <> (SELECT coalesce(max(e.generation), 1) FROM entries e)
  ORDER BY 1, 2, 3;
END $$;
