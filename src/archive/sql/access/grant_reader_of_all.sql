-- Every table, later ones included. It has a name of its own, so that no missing argument can mean this.
CREATE OR REPLACE FUNCTION audit.grant_reader_of_all(role name) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  PERFORM archive.admit(role);
  INSERT INTO archive.grants VALUES (grant_reader_of_all.role, NULL, true) ON CONFLICT DO NOTHING;
END $$;
