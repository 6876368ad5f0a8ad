-- Captures find a schema by its hash, so one that was filed under another's would take that one's place.
CREATE OR REPLACE FUNCTION archive.guard_new_schema() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF NEW.hash <> archive.json_hash(NEW.definition) THEN
    RAISE 'archive.schemas takes a schema only under its own hash' USING ERRCODE = 'insufficient_privilege';
  END IF;
  RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER guard_new BEFORE INSERT ON archive.schemas
  FOR EACH ROW EXECUTE FUNCTION archive.guard_new_schema();
