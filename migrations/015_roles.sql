-- The three roles. These functions run with their caller's rights, so only the archive's owner can use them.
-- Readers and monitors get nothing in the schema `archive`: what `audit` shows them is decided by archive.grants.

CREATE VIEW audit.migrations AS SELECT name FROM archive.migrations;

CREATE FUNCTION archive.admit(grantee name) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = grantee) THEN
    RAISE 'There is no role named %. Make it with CREATE ROLE first.', to_json(grantee) USING ERRCODE = 'DA404';
  END IF;
  -- What a dropped role of the same name was granted must not come back.
  IF NOT EXISTS (
    SELECT FROM pg_namespace, aclexplode(nspacl) acl JOIN pg_roles r ON r.oid = acl.grantee
    WHERE nspname = 'audit' AND r.rolname = admit.grantee
  ) THEN DELETE FROM archive.grants WHERE role = grantee; END IF;
  EXECUTE format('GRANT USAGE ON SCHEMA audit TO %1$I; GRANT SELECT ON ALL TABLES IN SCHEMA audit TO %1$I', grantee);
END $$;

CREATE FUNCTION audit.grant_writer(role name) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM archive.admit(role);
  EXECUTE format($grants$
    GRANT USAGE ON SCHEMA archive TO %1$I;
    GRANT SELECT ON ALL TABLES IN SCHEMA archive TO %1$I;
    GRANT USAGE ON SEQUENCE archive.batch_ids TO %1$I;
    GRANT EXECUTE ON FUNCTION archive.open_period, archive.record_coverage TO %1$I;
    GRANT INSERT ON archive.tables, archive.generations, archive.commits, archive.schemas, archive.batches,
      archive.changes, archive.ledger, archive.verify_runs TO %1$I;
    GRANT INSERT (commit_id, reason) ON archive.waivers TO %1$I;
    GRANT UPDATE ON archive.tables TO %1$I;
    -- A trigger lets who and when be set only while they are unknown, and a status only move forward.
    GRANT UPDATE (status, gap_reason, settled_at, error, error_kind, attempts, retry_at, owes_baseline, fingerprint,
      committed_at, operation, user_name, user_id, job_id, run_id, notebook_id, cluster_id, statement_id, user_metadata,
      parameters, metrics, raw, renamed, weight) ON archive.commits TO %1$I;
    GRANT INSERT, UPDATE, DELETE ON archive.services, archive.watches, archive.leases TO %1$I
  $grants$, role);
END $$;

CREATE FUNCTION audit.grant_reader(role name, table_name text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  granted integer := (archive.readable_table(table_name)).id;
BEGIN
  PERFORM archive.admit(role);
  INSERT INTO archive.grants VALUES (grant_reader.role, granted, true) ON CONFLICT DO NOTHING;
END $$;

-- Every table, later ones included. It has a name of its own, so that no missing argument can mean this.
CREATE FUNCTION audit.grant_reader_of_all(role name) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM archive.admit(role);
  INSERT INTO archive.grants VALUES (grant_reader_of_all.role, NULL, true) ON CONFLICT DO NOTHING;
END $$;

CREATE FUNCTION audit.grant_monitor(role name) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM archive.admit(role);
  INSERT INTO archive.grants VALUES (grant_monitor.role, NULL, false) ON CONFLICT DO NOTHING;
END $$;

CREATE FUNCTION audit.revoke_reader(role name, table_name text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF EXISTS (SELECT FROM archive.grants g WHERE g.role = revoke_reader.role AND table_id IS NULL AND sees_values) THEN
    RAISE 'The role % reads every table. Call audit.revoke_all, then grant it single tables.', to_json(role)
      USING ERRCODE = 'DA400';
  END IF;
  DELETE FROM archive.grants g
  WHERE g.role = revoke_reader.role AND table_id = (SELECT id FROM archive.readable_table(table_name));
  IF NOT FOUND THEN
    RAISE 'The role % was not granted %. audit.grants lists what is granted.', to_json(role), to_json(table_name)
      USING ERRCODE = 'DA404';
  END IF;
END $$;

CREATE FUNCTION audit.revoke_all(role name) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF role = (SELECT pg_get_userbyid(nspowner) FROM pg_namespace WHERE nspname = 'audit') THEN
    RAISE 'The role % owns the archive.', to_json(role) USING ERRCODE = 'DA400';
  END IF;
  DELETE FROM archive.grants g WHERE g.role = revoke_all.role;
  EXECUTE format($revocations$
    REVOKE ALL ON ALL TABLES IN SCHEMA archive, audit FROM %1$I;
    REVOKE ALL ON ALL SEQUENCES IN SCHEMA archive FROM %1$I;
    REVOKE ALL ON ALL FUNCTIONS IN SCHEMA archive FROM %1$I;
    REVOKE ALL ON SCHEMA archive, audit FROM %1$I
  $revocations$, role);
END $$;

-- Who has which role. It is shown to those who see every table.
CREATE VIEW audit.grants WITH (security_barrier) AS
SELECT * FROM (
  SELECT g.role, CASE WHEN g.sees_values THEN 'reader' ELSE 'monitor' END AS kind, t.name AS table_name
  FROM archive.grants g LEFT JOIN archive.tables t ON t.id = g.table_id
  UNION ALL
  SELECT pg_get_userbyid(acl.grantee), 'writer', NULL FROM pg_class c, aclexplode(c.relacl) acl
  WHERE c.oid = 'archive.ledger'::regclass AND acl.privilege_type = 'INSERT' AND acl.grantee <> c.relowner
) granted
WHERE EXISTS (SELECT FROM archive.own_grants WHERE table_id IS NULL);

REVOKE EXECUTE ON FUNCTION archive.open_period, archive.record_coverage, archive.admit, audit.grant_writer,
  audit.grant_reader, audit.grant_reader_of_all, audit.grant_monitor, audit.revoke_reader, audit.revoke_all FROM PUBLIC;
