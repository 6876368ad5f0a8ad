-- Lets a writer apply each table's `retain`, as the service then does. It can't remove anything younger.
CREATE OR REPLACE FUNCTION audit.grant_expirer(role name) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  IF NOT EXISTS (SELECT FROM audit.grants g WHERE (g.role, g.kind) = (grant_expirer.role, 'writer')) THEN
    RAISE 'The role % is no writer. Call audit.grant_writer first.', to_json(role) USING ERRCODE = 'DA400';
  END IF;
  EXECUTE format('GRANT EXECUTE ON FUNCTION archive.expire, archive.reclaim_disk TO %I', role);
END $$;
