-- Rows of a batch that is never recorded would be in no ledger, and out of an erasure's reach.
-- Fence: enable_seqscan keeps the look-up on the index, as a table that is empty but for dead rows looks free to scan.
CREATE OR REPLACE FUNCTION archive.confirm_batch() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
BEGIN
  IF EXISTS (SELECT FROM archive.open_batches WHERE (batch_id, period) = (NEW.batch_id, NEW.period)) THEN
    RAISE 'archive.blocks takes rows only with their batch, and batch % was not recorded', NEW.batch_id
      USING ERRCODE = 'insufficient_privilege';
  END IF;
  RETURN NULL;
END $$;

-- A constraint trigger has no OR REPLACE.
DROP TRIGGER IF EXISTS confirm ON archive.open_batches;
CREATE CONSTRAINT TRIGGER confirm AFTER INSERT ON archive.open_batches INITIALLY DEFERRED
  FOR EACH ROW EXECUTE FUNCTION archive.confirm_batch();
