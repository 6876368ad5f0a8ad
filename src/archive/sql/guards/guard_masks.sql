-- A table's masks get weaker only right after an `unmask` entry, which only the archive's owner can add.
CREATE OR REPLACE FUNCTION archive.guard_masks() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  strictness text[] := '{none, hash, redact, ignore}';
BEGIN
  IF coalesce(OLD.settings -> 'lifted', '[]') @> coalesce(NEW.settings -> 'lifted', '[]') AND NOT EXISTS (
    SELECT FROM jsonb_each_text(OLD.settings -> 'mask') held
    WHERE NOT EXISTS (
      SELECT FROM jsonb_each_text(NEW.settings -> 'mask') given
      WHERE lower(given.key) = lower(held.key)
        AND array_position(strictness, given.value) >= array_position(strictness, held.value)))
  THEN
    RETURN NEW;
  END IF;
  IF (SELECT kind FROM archive.ledger WHERE table_id = OLD.id ORDER BY position DESC LIMIT 1) = 'unmask' THEN
    RETURN NEW;
  END IF;
  RAISE 'Only "delta-audit unmask" takes a mask off' USING ERRCODE = 'insufficient_privilege';
END $$;

CREATE OR REPLACE TRIGGER masks BEFORE UPDATE OF settings ON archive.tables
  FOR EACH ROW EXECUTE FUNCTION archive.guard_masks();
