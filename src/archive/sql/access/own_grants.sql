CREATE OR REPLACE VIEW archive.own_grants AS
SELECT table_id, sees_values
FROM archive.grants
JOIN pg_roles ON rolname = role
WHERE pg_has_role(archive.caller(), pg_roles.oid, 'USAGE')
UNION ALL
SELECT NULL, true
WHERE has_table_privilege(archive.caller(), 'archive.blocks'::regclass, 'SELECT');
