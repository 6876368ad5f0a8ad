-- A block's changes may become only what an erasure has listed for them.
CREATE OR REPLACE FUNCTION archive.guard_block() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
  IF (NEW.batch_id, NEW.first_seq, NEW.table_id, NEW.period, NEW.ops, NEW.paired_by, NEW.partial, NEW.changed_columns)
    IS NOT DISTINCT FROM
      (OLD.batch_id, OLD.first_seq, OLD.table_id, OLD.period, OLD.ops, OLD.paired_by, OLD.partial, OLD.changed_columns)
    -- It would give an erased change's first salt away.
    AND NEW.seed IS NULL
    AND (
      SELECT bool_and(archive.is_erasure(
        OLD.batch_id,
        seq,
        coalesce(was.sealed_hash, archive.values_hash(was.salt, was.key, was.before, was.after)),
        kept.sealed_hash,
        archive.values_hash(kept.salt, kept.key, kept.before, kept.after)))
      FROM archive.salted_changes(OLD) was
      FULL JOIN archive.salted_changes(NEW) kept USING (seq)
      -- Byte for byte: to `=`, 1.50 is 1.5.
      WHERE (was *= kept) IS NOT TRUE)
  THEN
    -- The old ones would give an erased key away.
    NEW.slots := archive.slots_of(NEW.table_id, NEW.keys);
    RETURN NEW;
  END IF;

  RAISE 'archive.blocks is append-only: UPDATE is not allowed' USING ERRCODE = 'insufficient_privilege';
END $$;

CREATE OR REPLACE TRIGGER guard BEFORE UPDATE ON archive.blocks
  FOR EACH ROW EXECUTE FUNCTION archive.guard_block();
