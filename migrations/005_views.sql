-- The stable interface. Every view and function reaches tables through archive.visible_tables.
CREATE SCHEMA audit;

CREATE TABLE archive.grants (
  role name NOT NULL,
  -- Null stands for every table, later ones included.
  table_id integer REFERENCES archive.tables,
  sees_values boolean NOT NULL
);
CREATE UNIQUE INDEX grants_role ON archive.grants (role, coalesce(table_id, 0), sees_values);

CREATE VIEW archive.own_grants AS
SELECT table_id, sees_values FROM archive.grants JOIN pg_roles ON rolname = role
WHERE pg_has_role(archive.caller(), pg_roles.oid, 'USAGE')
UNION ALL
SELECT NULL, true WHERE has_table_privilege(archive.caller(), 'archive.changes'::regclass, 'SELECT');

CREATE VIEW archive.visible_tables AS
SELECT t.*, (SELECT bool_or(sees_values) FROM archive.own_grants WHERE table_id IS NULL) IS TRUE
  OR t.id IN (SELECT table_id FROM archive.own_grants WHERE sees_values AND table_id IS NOT NULL) AS sees_values
FROM archive.tables t
WHERE EXISTS (SELECT FROM archive.own_grants WHERE table_id IS NULL)
  OR t.id IN (SELECT table_id FROM archive.own_grants);

-- The table of that name, whose values the caller may read.
CREATE FUNCTION archive.readable_table(wanted text) RETURNS archive.tables LANGUAGE plpgsql STABLE AS $$
DECLARE
  t archive.tables;
BEGIN
  SELECT * INTO t FROM archive.tables
  WHERE lower(name) = lower(wanted)
    AND EXISTS (SELECT FROM archive.own_grants WHERE sees_values AND coalesce(table_id, id) = id);
  IF NOT FOUND THEN
    RAISE 'The archive has no table named % that you may read. "delta-audit status" lists the tables, and reading rows takes a reader''s grant.',
      to_json(wanted) USING ERRCODE = 'DA404';
  END IF;
  RETURN t;
END $$;

CREATE VIEW audit.tables WITH (security_barrier) AS
SELECT t.name, t.location, t.source, t.key_columns, t.generation, t.enrolled_at, t.last_polled_at, t.source_version,
  (SELECT max(version) FROM archive.commits
   WHERE (table_id, generation) = (t.id, t.generation) AND version < coalesce(p.first_version, 9223372036854775807)
  ) AS archived_version,
  p.pending,
  (SELECT count(*) FROM archive.commits WHERE table_id = t.id AND status = 'gap') AS gaps,
  coalesce(t.poll_error,
    (SELECT error FROM archive.commits WHERE table_id = t.id AND status = 'pending' AND error IS NOT NULL
     ORDER BY generation, version LIMIT 1),
    t.baseline_error) AS last_error,
  p.oldest_pending_at,
  p.oldest_pending_at + make_interval(secs => least(
    (t.description ->> 'fileRetentionSeconds')::bigint, (t.description ->> 'logRetentionSeconds')::bigint)) AS expires_at,
  t.settings ->> 'snapshot' <> 'never' AND t.settings ->> 'capture' <> 'commits' AND t.baseline_declined_rows IS NULL
    AND EXISTS (SELECT FROM archive.commits WHERE (table_id, generation) = (t.id, t.generation) AND owes_baseline)
    AS baseline_owed,
  (SELECT state FROM archive.coverage WHERE lower(name) = lower(t.name) AND ended_at IS NULL) AS state,
  t.poll_error
FROM archive.visible_tables t,
LATERAL (
  SELECT count(*) AS pending, min(version) FILTER (WHERE generation = t.generation) AS first_version,
    min(coalesce(committed_at, polled_at)) AS oldest_pending_at
  FROM archive.commits WHERE table_id = t.id AND status = 'pending'
) p;

CREATE VIEW audit.commits WITH (security_barrier) AS
SELECT t.name AS table_name, c.generation, c.version, c.committed_at,
  CASE WHEN c.status = 'captured' THEN c.settled_at END AS captured_at,
  c.operation, c.user_name, c.user_id, c.job_id, c.run_id, c.notebook_id, c.cluster_id, c.statement_id,
  CASE WHEN t.sees_values THEN c.user_metadata END AS user_metadata,
  CASE WHEN t.sees_values THEN c.parameters END AS parameters,
  c.metrics,
  CASE WHEN t.sees_values THEN c.raw END AS raw,
  (SELECT s.definition FROM archive.batches any_batch JOIN archive.schemas s ON s.id = any_batch.after_schema
   WHERE any_batch.commit_id = c.id ORDER BY any_batch.is_baseline LIMIT 1) AS schema,
  c.status, c.gap_reason, c.error, b.method, b.inserted, b.updated, b.deleted
FROM archive.visible_tables t
JOIN archive.commits c ON c.table_id = t.id
LEFT JOIN archive.batches b ON b.id = c.id;

-- audit.changes without the check of who is asking, for functions that make it themselves.
CREATE VIEW archive.whole_changes AS
SELECT c.table_id, c.generation, c.version, b.seq_offset + x.seq AS seq,
  CASE x.op WHEN 'i' THEN 'insert' WHEN 'u' THEN 'update' WHEN 'd' THEN 'delete' WHEN 's' THEN 'snapshot' END AS op,
  x.key::jsonb, CASE WHEN x.partial AND x.after IS NOT NULL THEN x.after || x.before ELSE x.before END AS before, x.after,
  CASE WHEN x.changed_columns IS NOT NULL THEN ARRAY(SELECT jsonb_array_elements_text(x.changed_columns::jsonb)) END
    AS changed_columns,
  CASE x.paired_by WHEN 'k' THEN 'key' WHEN 'r' THEN 'row_id' WHEN 'i' THEN 'inferred' END AS paired_by,
  c.committed_at, c.user_name, c.operation
FROM archive.commits c
JOIN archive.batches b ON b.commit_id = c.id
JOIN archive.changes x ON (x.batch_id, x.period) = (b.id, b.period);

CREATE VIEW audit.changes WITH (security_barrier) AS
SELECT t.name AS table_name, x.generation, x.version, x.seq, x.op, x.key, x.before, x.after, x.changed_columns,
  x.paired_by, x.committed_at, x.user_name, x.operation
FROM archive.visible_tables t JOIN archive.whole_changes x ON x.table_id = t.id
WHERE t.sees_values;

CREATE VIEW audit.ledger WITH (security_barrier) AS
SELECT t.name AS table_name, l.position, l.kind, l.generation, l.version, l.recorded_at, l.recorded_by, l.detail,
  encode(l.digest, 'hex') AS digest, encode(l.hash, 'hex') AS hash
FROM archive.visible_tables t JOIN archive.ledger l ON l.table_id = t.id;

CREATE VIEW audit.coverage WITH (security_barrier) AS
SELECT v.name AS table_name, v.location, v.state, v.reason, v.started_at, v.ended_at,
  (SELECT count(*) FROM archive.commits
   WHERE table_id = t.id AND status = 'gap' AND settled_at >= v.started_at AND settled_at < coalesce(v.ended_at, 'infinity')
  ) AS gaps,
  v.masks
FROM archive.coverage v LEFT JOIN archive.visible_tables t ON lower(t.name) = lower(v.name)
WHERE t.id IS NOT NULL OR EXISTS (SELECT FROM archive.own_grants WHERE table_id IS NULL);
