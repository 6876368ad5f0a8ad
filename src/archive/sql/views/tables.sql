CREATE OR REPLACE VIEW audit.tables WITH (security_barrier) AS
SELECT
  t.name, t.location, t.source, t.key_columns, t.generation, t.enrolled_at, t.last_polled_at, t.source_version,
  (
    SELECT max(version)
    FROM archive.commits
    WHERE (table_id, generation) = (t.id, t.generation) AND version < coalesce(p.first_version, 9223372036854775807)
  ) AS archived_version,
  p.pending,
  (SELECT count(*) FROM archive.commits WHERE table_id = t.id AND status = 'gap') AS gaps,
  coalesce(
    t.poll_error,
    (
      SELECT error
      FROM archive.commits
      WHERE table_id = t.id AND status = 'pending' AND error IS NOT NULL
      ORDER BY generation, version
      LIMIT 1
    ),
    t.baseline_error
  ) AS last_error,
  p.oldest_pending_at,
  p.oldest_pending_at + make_interval(secs => least(
    (t.description ->> 'fileRetentionSeconds')::bigint,
    (t.description ->> 'logRetentionSeconds')::bigint
  )) AS expires_at,
  archive.wants_baselines(t.settings) AND t.baseline_declined_rows IS NULL
    AND EXISTS (SELECT FROM archive.commits WHERE (table_id, generation) = (t.id, t.generation) AND owes_baseline)
    AS baseline_owed,
  (SELECT state FROM archive.coverage WHERE lower(name) = lower(t.name) AND ended_at IS NULL) AS state,
  t.poll_error,
  CASE WHEN t.settings ->> 'via' = 'auto' AND t.source = 'warehouse' THEN t.description ->> 'sourceReason' END
    AS fallback_reason,
  (SELECT why IS NOT NULL FROM archive.staleness WHERE table_id = t.id) AS is_stale,
  t.sees_values AS is_readable,
  ARRAY(SELECT jsonb_array_elements_text(t.settings -> 'automation')) AS automation,
  ARRAY(SELECT rule ->> 'name' FROM jsonb_array_elements(t.settings -> 'rules') rule) AS rules,
  (SELECT count(*) FROM archive.unjudged WHERE table_id = t.id) AS unjudged,
  ARRAY(SELECT key FROM jsonb_each_text(t.settings -> 'mask') WHERE value = 'ignore') AS ignored,
  t.settings ->> 'retain' AS retain,
  (SELECT is_forgotten FROM archive.cuts WHERE table_id = t.id) AS is_forgotten
FROM archive.visible_tables t,
LATERAL (
  SELECT
    count(*) AS pending,
    min(version) FILTER (WHERE generation = t.generation) AS first_version,
    min(coalesce(committed_at, polled_at)) AS oldest_pending_at
  FROM archive.commits
  WHERE table_id = t.id AND status = 'pending'
) p;
