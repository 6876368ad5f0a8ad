CREATE OR REPLACE FUNCTION audit.revoke_reader(role name, table_name text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  IF EXISTS (SELECT FROM archive.grants g WHERE g.role = revoke_reader.role AND table_id IS NULL AND sees_values) THEN
    RAISE 'The role % reads every table. Call audit.revoke_all, then grant it single tables.', to_json(role)
      USING ERRCODE = 'DA400';
  END IF;

  DELETE FROM archive.grants g
  WHERE g.role = revoke_reader.role AND table_id = (SELECT id FROM archive.readable_table(table_name));
  IF NOT FOUND THEN
    RAISE 'The role % was not granted %. audit.grants lists what is granted.', to_json(role), to_json(table_name)
      USING ERRCODE = 'DA404';
  END IF;
END $$;
