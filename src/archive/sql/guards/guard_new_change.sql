-- A change is added only to a batch that the same transaction goes on to record.
CREATE OR REPLACE FUNCTION archive.guard_new_change() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
  RAISE 'archive.changes is append-only: batch % is recorded, and takes no more rows', NEW.batch_id
    USING ERRCODE = 'insufficient_privilege';
END $$;

-- A look-up for each row would slow a COPY badly, so a capture opens its batches first, and its rows meet only a
-- comparison. The trigger is AFTER, since one that is BEFORE, or has a transition table, has COPY insert row by row.
CREATE OR REPLACE TRIGGER guard_new AFTER INSERT ON archive.changes
  FOR EACH ROW WHEN (CASE
    WHEN archive.batch_place(NEW.batch_id, NEW.period) <@ archive.open_places() THEN false
    ELSE NOT archive.open_batches(ARRAY[NEW.batch_id], NEW.period)
  END)
  EXECUTE FUNCTION archive.guard_new_change();
