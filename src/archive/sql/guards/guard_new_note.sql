CREATE OR REPLACE FUNCTION archive.guard_new_note() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF NOT EXISTS (
    SELECT
    FROM archive.ledger
    WHERE (table_id, position) = (NEW.table_id, NEW.position)
      AND detail ->> 'note' = archive.note_hash(NEW.salt, NEW.text))
  THEN
    RAISE 'archive.notes takes only a note whose hash is in its entry' USING ERRCODE = 'insufficient_privilege';
  END IF;
  RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER guard_new AFTER INSERT ON archive.notes
  FOR EACH ROW EXECUTE FUNCTION archive.guard_new_note();
