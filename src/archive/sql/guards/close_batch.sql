-- Recording a batch ends the time in which it takes rows.
-- Fence: enable_seqscan keeps the look-up on the index, as a table that is empty but for dead rows looks free to scan.
CREATE OR REPLACE FUNCTION archive.close_batch() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
BEGIN
  -- Questions find a version's diff by its commit's id.
  IF NOT NEW.is_baseline AND NEW.id <> NEW.commit_id THEN
    RAISE 'archive.batches takes a diff only under its commit''s id' USING ERRCODE = 'insufficient_privilege';
  ELSIF NEW.is_baseline THEN
    IF NEW.id > (SELECT last_value FROM archive.batch_ids)
      OR EXISTS (SELECT FROM archive.commits WHERE id = NEW.id)
    THEN
      RAISE 'archive.batches takes a baseline only under an id of its own' USING ERRCODE = 'insufficient_privilege';
    END IF;
  END IF;

  DELETE FROM archive.open_batches WHERE (batch_id, period) = (NEW.id, NEW.period);
  RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER close BEFORE INSERT ON archive.batches
  FOR EACH ROW EXECUTE FUNCTION archive.close_batch();
