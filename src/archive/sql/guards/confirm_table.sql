-- A table's row changes only as its settings and its source's description say, and the settings only on the record.
CREATE OR REPLACE FUNCTION archive.confirm_table() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  t archive.tables := (SELECT stored FROM archive.tables stored WHERE id = NEW.id);
  refusal text;
BEGIN
  IF (NEW.settings, NEW.location) <> (OLD.settings, OLD.location) AND NOT archive.settings_are_recorded(t) THEN
    refusal := 'its settings change only with a ledger entry';
  ELSIF NEW.key_columns <> OLD.key_columns AND to_jsonb(t.key_columns)
    IS DISTINCT FROM coalesce(nullif(t.settings -> 'key', 'null'), t.description -> 'primaryKey')
  THEN
    refusal := 'its key is the configured one, or else the declared one';
  ELSIF OLD.mask_key_check IS NOT NULL AND NEW.mask_key_check IS DISTINCT FROM OLD.mask_key_check THEN
    refusal := 'its mask key can''t change';
  ELSIF NEW.generation <> OLD.generation
    AND t.generation IS DISTINCT FROM (SELECT max(generation) FROM archive.generations WHERE table_id = t.id)
  THEN
    refusal := 'its generation is the last that began';
  END IF;

  IF refusal IS NOT NULL THEN
    RAISE 'archive.tables refuses this change of %: %', t.name, refusal USING ERRCODE = 'insufficient_privilege';
  END IF;
  RETURN NULL;
END $$;

-- A constraint trigger has no OR REPLACE.
DROP TRIGGER IF EXISTS confirm ON archive.tables;
CREATE CONSTRAINT TRIGGER confirm
  AFTER UPDATE OF settings, location, key_columns, mask_key_check, generation ON archive.tables INITIALLY DEFERRED
  FOR EACH ROW WHEN (
    NEW.settings <> OLD.settings OR NEW.location <> OLD.location OR NEW.key_columns <> OLD.key_columns
    OR NEW.generation <> OLD.generation OR coalesce(NEW.mask_key_check, '') <> OLD.mask_key_check)
  EXECUTE FUNCTION archive.confirm_table();
