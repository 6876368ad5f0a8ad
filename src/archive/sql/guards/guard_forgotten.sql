-- A poll that began before `forget` must not store commits after it.
CREATE OR REPLACE FUNCTION archive.guard_forgotten() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF EXISTS (SELECT FROM (SELECT DISTINCT table_id FROM stored) t WHERE archive.is_forgotten(table_id)) THEN
    RAISE 'The table was forgotten, so nothing more of it is stored.' USING ERRCODE = 'DA409';
  END IF;
  RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER forgotten AFTER INSERT ON archive.commits REFERENCING NEW TABLE AS stored
  FOR EACH STATEMENT EXECUTE FUNCTION archive.guard_forgotten();
