-- Stored history can't be altered, by the owner either, short of dropping these triggers; the ledger shows that.

CREATE FUNCTION archive.refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE 'archive.% is append-only: % is not allowed', TG_TABLE_NAME, TG_OP USING ERRCODE = 'insufficient_privilege';
END $$;

-- Whether an update keeps the first hash, and leaves just what an erasure has listed.
CREATE FUNCTION archive.is_erasure(batch bigint, seq integer, first_hash bytea, kept_hash bytea, remainder bytea)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RETURN (kept_hash = first_hash AND remainder = archive.remainder_of(batch, seq)) IS TRUE;
END $$;

CREATE FUNCTION archive.guard_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF (NEW.batch_id, NEW.seq, NEW.table_id, NEW.period, NEW.op, NEW.paired_by, NEW.partial, NEW.changed_columns)
    IS NOT DISTINCT FROM
     (OLD.batch_id, OLD.seq, OLD.table_id, OLD.period, OLD.op, OLD.paired_by, OLD.partial, OLD.changed_columns)
    -- Rows are history once their batch is recorded, which is later in the transaction that copies them.
    AND (NOT EXISTS (SELECT FROM archive.batches WHERE id = OLD.batch_id) OR archive.is_erasure(OLD.batch_id, OLD.seq,
      coalesce(OLD.sealed_hash, archive.values_hash(OLD.salt, OLD.key, OLD.before, OLD.after)),
      NEW.sealed_hash, archive.values_hash(NEW.salt, NEW.key, NEW.before, NEW.after)))
  THEN
    -- It would give an erased key away.
    NEW.key_number := NULL;
    RETURN NEW;
  END IF;
  RAISE 'archive.changes is append-only: UPDATE is not allowed' USING ERRCODE = 'insufficient_privilege';
END $$;

CREATE FUNCTION archive.guard_commit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF (NEW.salt, NEW.sealed_hash) IS DISTINCT FROM (OLD.salt, OLD.sealed_hash) AND archive.is_erasure(OLD.id, 0,
    coalesce(OLD.sealed_hash, archive.values_hash(OLD.salt, to_jsonb(OLD.user_metadata)::text, OLD.parameters, OLD.raw)),
    NEW.sealed_hash, archive.values_hash(NEW.salt, to_jsonb(NEW.user_metadata)::text, NEW.parameters, NEW.raw))
  THEN
    SELECT NEW.salt, NEW.sealed_hash, NEW.user_metadata, NEW.parameters, NEW.raw
    INTO OLD.salt, OLD.sealed_hash, OLD.user_metadata, OLD.parameters, OLD.raw;
  END IF;
  IF (NEW.id, NEW.table_id, NEW.generation, NEW.version, NEW.polled_at, NEW.salt, NEW.sealed_hash)
      IS DISTINCT FROM (OLD.id, OLD.table_id, OLD.generation, OLD.version, OLD.polled_at, OLD.salt, OLD.sealed_hash)
    -- A commit whose log file was corrupt or missing gets its who and when once the file is restored.
    OR NOT (OLD.status <> 'captured' AND OLD.fingerprint IS NULL)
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

CREATE TRIGGER guard BEFORE UPDATE ON archive.commits FOR EACH ROW EXECUTE FUNCTION archive.guard_commit();
CREATE TRIGGER keep BEFORE DELETE OR TRUNCATE ON archive.commits EXECUTE FUNCTION archive.refuse_change();
CREATE TRIGGER keep BEFORE UPDATE OF name, enrolled_at OR DELETE OR TRUNCATE ON archive.tables
  EXECUTE FUNCTION archive.refuse_change();
CREATE TRIGGER keep BEFORE UPDATE OR DELETE OR TRUNCATE ON archive.generations EXECUTE FUNCTION archive.refuse_change();
CREATE TRIGGER keep BEFORE UPDATE OR DELETE OR TRUNCATE ON archive.schemas EXECUTE FUNCTION archive.refuse_change();
CREATE TRIGGER keep BEFORE UPDATE OR DELETE OR TRUNCATE ON archive.batches EXECUTE FUNCTION archive.refuse_change();
CREATE TRIGGER keep BEFORE UPDATE OR DELETE OR TRUNCATE ON archive.ledger EXECUTE FUNCTION archive.refuse_change();
CREATE TRIGGER keep BEFORE DELETE OR TRUNCATE ON archive.coverage EXECUTE FUNCTION archive.refuse_change();
CREATE TRIGGER keep BEFORE TRUNCATE ON archive.changes EXECUTE FUNCTION archive.refuse_change();
-- For each row, because only such a trigger also guards the partitions.
CREATE TRIGGER guard BEFORE UPDATE ON archive.changes FOR EACH ROW EXECUTE FUNCTION archive.guard_change();
CREATE TRIGGER keep_rows BEFORE DELETE ON archive.changes FOR EACH ROW EXECUTE FUNCTION archive.refuse_change();

-- The partition that new changes go to, such as 20264 for the last quarter of 2026. It is made when first needed.
CREATE FUNCTION archive.open_period() RETURNS smallint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  period smallint := to_char(now() AT TIME ZONE 'UTC', 'YYYYQ');
  part text := format('changes_%sq%s', period / 10, period % 10);
BEGIN
  IF to_regclass('archive.' || part) IS NOT NULL THEN RETURN period; END IF;
  PERFORM pg_advisory_xact_lock(hashtext('delta-audit period'), 0);
  IF EXISTS (SELECT FROM pg_tables WHERE schemaname = 'archive' AND tablename = part) THEN RETURN period; END IF;
  -- ATTACH does not wait for running captures, as CREATE TABLE ... PARTITION OF would.
  EXECUTE format('CREATE TABLE archive.%I (LIKE archive.changes INCLUDING ALL)', part);
  EXECUTE format('ALTER TABLE archive.changes ATTACH PARTITION archive.%I FOR VALUES IN (%s)', part, period);
  EXECUTE format('CREATE TRIGGER keep BEFORE TRUNCATE ON archive.%I EXECUTE FUNCTION archive.refuse_change()', part);
  RETURN period;
END $$;
