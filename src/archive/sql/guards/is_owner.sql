CREATE OR REPLACE FUNCTION archive.is_owner(role name) RETURNS boolean
LANGUAGE sql STABLE
RETURN pg_has_role(role, (SELECT relowner FROM pg_class WHERE oid = 'archive.ledger'::regclass), 'USAGE');
