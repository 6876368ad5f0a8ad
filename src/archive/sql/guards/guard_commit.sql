-- Who and when stay as they were polled, and a status only moves forward.
CREATE OR REPLACE FUNCTION archive.guard_commit() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- What may change is copied into OLD, so that the comparisons below pass over it.
  IF (NEW.salt, NEW.sealed_hash) IS DISTINCT FROM (OLD.salt, OLD.sealed_hash) AND archive.is_erasure(
    OLD.id,
    0,
    coalesce(
      OLD.sealed_hash, archive.values_hash(OLD.salt, to_jsonb(OLD.user_metadata)::text, OLD.parameters, OLD.raw)),
    NEW.sealed_hash,
    archive.values_hash(NEW.salt, to_jsonb(NEW.user_metadata)::text, NEW.parameters, NEW.raw))
  THEN
    SELECT NEW.salt, NEW.sealed_hash, NEW.user_metadata, NEW.parameters, NEW.raw
    INTO OLD.salt, OLD.sealed_hash, OLD.user_metadata, OLD.parameters, OLD.raw;
  END IF;

  -- An expiry leaves nothing but the first hash. The inner test is a query, which other updates are spared.
  IF OLD.salt IS NOT NULL AND num_nonnulls(NEW.salt, NEW.user_metadata, NEW.parameters, NEW.raw) = 0 THEN
    IF NEW.sealed_hash = coalesce(
        OLD.sealed_hash, archive.values_hash(OLD.salt, to_jsonb(OLD.user_metadata)::text, OLD.parameters, OLD.raw))
      AND EXISTS (SELECT FROM archive.expiring WHERE table_id = OLD.table_id AND ARRAY[OLD.generation, OLD.version, 0] <= cut)
    THEN
      SELECT NULL, NEW.sealed_hash, NULL, NULL, NULL
      INTO OLD.salt, OLD.sealed_hash, OLD.user_metadata, OLD.parameters, OLD.raw;
    END IF;
  END IF;

  -- A masked table's commit gets its notes from the capture that settles it, before any entry vouches for them.
  IF (OLD.status, NEW.status) = ('pending', 'captured') AND OLD.sealed_hash IS NULL THEN
    SELECT NEW.user_metadata, NEW.parameters, NEW.raw
    INTO OLD.user_metadata, OLD.parameters, OLD.raw;
  END IF;

  IF (NEW.id, NEW.table_id, NEW.generation, NEW.version, NEW.polled_at, NEW.salt, NEW.sealed_hash)
      IS DISTINCT FROM (OLD.id, OLD.table_id, OLD.generation, OLD.version, OLD.polled_at, OLD.salt, OLD.sealed_hash)
    -- A commit whose log file was corrupt or missing gets its who and when once the file is restored.
    OR NOT (OLD.status <> 'captured' AND OLD.fingerprint IS NULL AND OLD.salt IS NOT NULL)
      AND (NEW.fingerprint, NEW.committed_at, NEW.operation, NEW.user_name, NEW.user_id, NEW.job_id, NEW.run_id,
           NEW.notebook_id, NEW.cluster_id, NEW.statement_id, NEW.metrics, NEW.renamed, NEW.user_metadata,
           NEW.parameters, NEW.raw)
      IS DISTINCT FROM
          (OLD.fingerprint, OLD.committed_at, OLD.operation, OLD.user_name, OLD.user_id, OLD.job_id, OLD.run_id,
           OLD.notebook_id, OLD.cluster_id, OLD.statement_id, OLD.metrics, OLD.renamed, OLD.user_metadata,
           OLD.parameters, OLD.raw)
  THEN
    RAISE 'archive.commits is append-only: who and when can''t be altered' USING ERRCODE = 'insufficient_privilege';
  END IF;

  IF (NEW.status, NEW.gap_reason, NEW.settled_at) IS DISTINCT FROM (OLD.status, OLD.gap_reason, OLD.settled_at)
    AND (OLD.status, NEW.status) NOT IN (('pending', 'captured'), ('pending', 'gap'), ('gap', 'captured'))
  THEN
    RAISE 'archive.commits is append-only: % can''t become %', OLD.status, NEW.status
      USING ERRCODE = 'insufficient_privilege';
  END IF;

  RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER guard BEFORE UPDATE ON archive.commits
  FOR EACH ROW EXECUTE FUNCTION archive.guard_commit();
