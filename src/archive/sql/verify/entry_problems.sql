-- Whether each ledger entry follows from the one before, and is true of the commit, batch or erasure that it describes.
CREATE OR REPLACE FUNCTION archive.entry_problems(t archive.tables, runs archive.run[]) RETURNS SETOF archive.problem
LANGUAGE plpgsql STABLE AS $$
DECLARE
  cut bigint[] := archive.expired_through(t.id);
BEGIN
  RETURN QUERY
  -- Fence: MATERIALIZED has each entry hashed once, and each batch once although `problem` is both tested and returned.
  WITH entries AS MATERIALIZED (
    SELECT l.*,
      l.position = row_number() OVER chain
        AND l.hash = archive.entry_hash(lag(l.hash) OVER chain, t.name, l)
        AND NOT archive.is_odd_time(l.recorded_at) AS is_chained
    FROM archive.ledger l
    WHERE l.table_id = t.id
    WINDOW chain AS (ORDER BY l.position)
  ), judged AS MATERIALIZED (
    SELECT e.position, e.generation, e.version, CASE
      WHEN e.is_chained IS NOT TRUE
        THEN 'the ledger entry was altered, or one before it is missing'

      WHEN e.kind = 'erasure' THEN CASE
        WHEN NOT EXISTS (
          SELECT
          FROM archive.erasures r
          WHERE r.table_id = t.id AND to_jsonb(r.id) = e.detail -> 'erasure' AND archive.erasure_digest(r) = e.digest
            AND coalesce(array_lower(r.columns, 1), 1) = 1)
        THEN 'the record of the erasure was altered'
        END

      WHEN e.kind NOT IN ('capture', 'baseline', 'gap')
        THEN NULL
      WHEN c.id IS NULL
        THEN 'the commit is missing'
      -- A gap that had no who and when at first gets them with a later entry.
      WHEN e.kind <> 'baseline' AND e.detail ->> 'commit' IS DISTINCT FROM encode(archive.commit_hash(c), 'hex')
        AND NOT (e.kind = 'gap' AND e.detail ? 'unread' AND (e.generation, e.version) IN (
          SELECT r.generation, r.version
          FROM entries r
          WHERE r.kind = 'gap' AND r.detail ? 'recovered'))
        THEN 'the commit''s who, when or parameters were altered'

      WHEN e.kind = 'gap' THEN CASE
        WHEN c.status <> 'captured' AND (c.status, c.gap_reason, archive.utc_text(c.settled_at)) IS DISTINCT FROM
          ('gap', e.detail ->> 'reason', coalesce(e.detail ->> 'recovered', archive.utc_text(e.recorded_at)))
        THEN 'the gap was altered'
        END

      WHEN b.id IS NULL
        THEN 'the changes are missing'
      WHEN e.kind = 'capture'
        AND (c.status, c.gap_reason, c.settled_at, b.id) IS DISTINCT FROM ('captured', NULL, e.recorded_at, c.id)
        THEN 'the commit''s status was altered'
      WHEN e.detail IS DISTINCT FROM
        archive.batch_detail(b, c) || jsonb_strip_nulls(jsonb_build_object('table_rows', b.table_rows))
        THEN 'the counts or the schema were altered'
      WHEN ARRAY[c.generation, c.version, b.is_baseline::integer] <= cut THEN CASE
        WHEN EXISTS (SELECT FROM archive.blocks WHERE (batch_id, period) = (b.id, b.period) OFFSET 0)
        THEN 'expired values were put back'
        END
      WHEN NOT archive.is_in_runs(runs, c.generation, c.version)
        THEN NULL
      WHEN archive.rows_digest(b.id, b.period)::text IS DISTINCT FROM (e.digest, b.rows)::text
        THEN 'a change was altered, added or removed'
      END AS problem
    FROM entries e
    LEFT JOIN archive.commits c ON (c.table_id, c.generation, c.version) = (t.id, e.generation, e.version)
    LEFT JOIN archive.batches b ON b.commit_id = c.id AND b.is_baseline = (e.kind = 'baseline')
  )
  SELECT *
  FROM judged
  WHERE problem IS NOT NULL;
END $$;
