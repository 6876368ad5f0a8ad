-- A note may become only what the entry of an erasure or an expiry says that it left.
CREATE OR REPLACE FUNCTION archive.guard_note() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
  IF (NEW.table_id, NEW.position) = (OLD.table_id, OLD.position) AND archive.note_hash(NEW.salt, NEW.text) = (
    SELECT detail -> 'notes' ->> OLD.position::text
    FROM archive.ledger
    WHERE table_id = OLD.table_id AND kind IN ('erasure', 'expiry', 'forget') AND detail -> 'notes' ? OLD.position::text
    ORDER BY position DESC
    LIMIT 1)
  THEN
    RETURN NEW;
  END IF;
  RAISE 'archive.notes is append-only: UPDATE is not allowed' USING ERRCODE = 'insufficient_privilege';
END $$;

CREATE OR REPLACE TRIGGER guard BEFORE UPDATE ON archive.notes
  FOR EACH ROW EXECUTE FUNCTION archive.guard_note();
