-- A writer settles a version only through record_batches and record_gaps, which put it in the ledger.
CREATE OR REPLACE FUNCTION audit.grant_writer(role name) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  PERFORM archive.admit(role);

  EXECUTE format($grants$
    GRANT USAGE ON SCHEMA archive TO %1$I;
    GRANT SELECT ON ALL TABLES IN SCHEMA archive TO %1$I;
    GRANT USAGE ON SEQUENCE archive.batch_ids TO %1$I;
    GRANT EXECUTE ON FUNCTION
      archive.open_partition, archive.shorten_replay, archive.record_batches, archive.record_gaps, archive.record_coverage,
      archive.record_findings
      TO %1$I;
    GRANT INSERT ON archive.tables, archive.generations, archive.schemas, archive.ledger, archive.notes TO %1$I;
    GRANT INSERT (failure, receipt, seal) ON archive.verify_runs TO %1$I;
    GRANT UPDATE (message_id, attempts, retry_at, error, is_refused, delivered_at), DELETE ON archive.outbox TO %1$I;
    GRANT UPDATE ON archive.tables TO %1$I;
    GRANT INSERT, UPDATE ON archive.source_schemas TO %1$I;
    -- A trigger lets who and when be set only while they are unknown.
    GRANT UPDATE (error, error_kind, attempts, retry_at, owes_baseline, fingerprint, committed_at, operation, user_name,
      user_id, job_id, run_id, notebook_id, cluster_id, statement_id, user_metadata, parameters, metrics, raw, renamed,
      weight) ON archive.commits TO %1$I;
    GRANT INSERT, UPDATE, DELETE ON archive.services, archive.schedulers, archive.watches, archive.leases TO %1$I
  $grants$, role);

  PERFORM archive.grant_columns(role, 'INSERT', 'archive.blocks', '{seed, salts, sealed_hashes}');
  PERFORM archive.grant_columns(
    role, 'INSERT', 'archive.commits', '{id, status, gap_reason, settled_at, polled_at, salt, sealed_hash}');
END $$;
