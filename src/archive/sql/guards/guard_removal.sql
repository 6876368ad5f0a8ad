-- A block goes only under a cut that the same transaction goes on to record.
CREATE OR REPLACE FUNCTION archive.guard_removal() RETURNS trigger
LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
  IF EXISTS (
    SELECT
    FROM archive.batches b
    JOIN archive.commits c ON c.id = b.commit_id
    JOIN archive.expiring e USING (table_id)
    WHERE b.id = OLD.batch_id AND ARRAY[c.generation, c.version, b.is_baseline::integer] <= e.cut)
  THEN
    RETURN OLD;
  END IF;
  RAISE 'archive.blocks is append-only: DELETE is not allowed' USING ERRCODE = 'insufficient_privilege';
END $$;

-- For each row, because only such a trigger also guards the partitions.
CREATE OR REPLACE TRIGGER keep_rows BEFORE DELETE ON archive.blocks
  FOR EACH ROW EXECUTE FUNCTION archive.guard_removal();

-- The entry comes last, since it takes the ledger's lock, and a hold must not have to wait for that.
CREATE OR REPLACE FUNCTION archive.confirm_cut() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF NEW.cut <> archive.expired_through(NEW.table_id) THEN
    RAISE 'archive.blocks is append-only: values go only with a ledger entry' USING ERRCODE = 'insufficient_privilege';
  END IF;
  DELETE FROM archive.expiring WHERE table_id = NEW.table_id;
  RETURN NULL;
END $$;

-- A constraint trigger has no OR REPLACE.
DROP TRIGGER IF EXISTS confirm ON archive.expiring;
CREATE CONSTRAINT TRIGGER confirm AFTER INSERT OR UPDATE ON archive.expiring INITIALLY DEFERRED
  FOR EACH ROW EXECUTE FUNCTION archive.confirm_cut();
