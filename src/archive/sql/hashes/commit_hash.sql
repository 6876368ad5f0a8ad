-- Frozen: stored hashes rest on what this returns.
CREATE OR REPLACE FUNCTION archive.commit_hash(c archive.commits) RETURNS bytea
LANGUAGE sql STABLE
RETURN archive.json_hash(jsonb_build_array(
  c.generation, c.version, c.fingerprint, archive.utc_text(c.committed_at), c.operation, c.user_name, c.user_id,
  c.job_id, c.run_id, c.notebook_id, c.cluster_id, c.statement_id, c.metrics, c.renamed,
  encode(
    coalesce(c.sealed_hash, archive.values_hash(c.salt, to_jsonb(c.user_metadata)::text, c.parameters, c.raw)),
    'hex')));
