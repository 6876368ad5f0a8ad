-- A change is added only to a batch that the same transaction goes on to record.
--
-- A look-up for each row, or a transition table, would slow a COPY badly. So `admitted_batch` holds the batch and
-- period that the statement's last row had, and only a row with others is looked into. The trigger is AFTER, since a
-- BEFORE trigger makes COPY insert one row at a time.
CREATE OR REPLACE FUNCTION archive.guard_new_change() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF TG_LEVEL = 'ROW' THEN
    RAISE 'archive.changes is append-only: batch % is recorded, and takes no more rows', NEW.batch_id
      USING ERRCODE = 'insufficient_privilege';
  END IF;

  PERFORM setval('archive.admitted_batch', -1);
  RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER admit_none BEFORE INSERT ON archive.changes
  EXECUTE FUNCTION archive.guard_new_change();

CREATE OR REPLACE TRIGGER guard_new AFTER INSERT ON archive.changes
  FOR EACH ROW WHEN (CASE
    WHEN least(NEW.batch_id, NEW.period) >= 0
      AND NEW.batch_id * 32768 + NEW.period = currval('archive.admitted_batch') THEN false
    ELSE NOT archive.open_batch(NEW.batch_id, NEW.period)
  END)
  EXECUTE FUNCTION archive.guard_new_change();
