-- A change may become only what an erasure has listed for it.
CREATE OR REPLACE FUNCTION archive.guard_change() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
  IF (NEW.batch_id, NEW.seq, NEW.table_id, NEW.period, NEW.op, NEW.paired_by, NEW.partial, NEW.changed_columns)
    IS NOT DISTINCT FROM
      (OLD.batch_id, OLD.seq, OLD.table_id, OLD.period, OLD.op, OLD.paired_by, OLD.partial, OLD.changed_columns)
    AND archive.is_erasure(
      OLD.batch_id,
      OLD.seq,
      coalesce(OLD.sealed_hash, archive.values_hash(OLD.salt, OLD.key, OLD.before, OLD.after)),
      NEW.sealed_hash,
      archive.values_hash(NEW.salt, NEW.key, NEW.before, NEW.after))
  THEN
    -- It would give an erased key away.
    NEW.key_number := NULL;
    RETURN NEW;
  END IF;

  RAISE 'archive.changes is append-only: UPDATE is not allowed' USING ERRCODE = 'insufficient_privilege';
END $$;

CREATE OR REPLACE TRIGGER guard BEFORE UPDATE ON archive.changes
  FOR EACH ROW EXECUTE FUNCTION archive.guard_change();
