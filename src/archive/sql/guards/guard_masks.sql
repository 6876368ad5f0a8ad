-- A table's masks get weaker only right after an `unmask` entry, which only the archive's owner can add.
CREATE OR REPLACE FUNCTION archive.guard_masks() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF archive.lifts_mask(OLD.settings, NEW.settings) AND 'unmask' IS DISTINCT FROM (
    SELECT kind
    FROM archive.ledger
    WHERE table_id = OLD.id
    ORDER BY position DESC
    LIMIT 1)
  THEN
    RAISE 'Only "delta-audit unmask" takes a mask off' USING ERRCODE = 'insufficient_privilege';
  END IF;
  RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER masks BEFORE UPDATE OF settings ON archive.tables
  FOR EACH ROW EXECUTE FUNCTION archive.guard_masks();
