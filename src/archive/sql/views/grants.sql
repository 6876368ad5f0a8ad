-- Who has which role. It is shown to those who see every table.
CREATE OR REPLACE VIEW audit.grants WITH (security_barrier) AS
SELECT *
FROM (
  SELECT g.role, CASE WHEN g.sees_values THEN 'reader' ELSE 'monitor' END AS kind, t.name AS table_name
  FROM archive.grants g
  LEFT JOIN archive.tables t ON t.id = g.table_id
  UNION ALL
  SELECT role, 'reviewer', NULL FROM archive.reviewers
  UNION ALL
  SELECT role, 'console', NULL FROM archive.consoles
  UNION ALL
  SELECT pg_get_userbyid(acl.grantee), 'writer', NULL
  FROM pg_class c, aclexplode(c.relacl) acl
  WHERE c.oid = 'archive.ledger'::regclass AND acl.privilege_type = 'INSERT' AND acl.grantee <> c.relowner
  UNION ALL
  SELECT pg_get_userbyid(acl.grantee), 'expirer', NULL
  FROM pg_proc p, aclexplode(p.proacl) acl
  WHERE (p.pronamespace, p.proname) = ('archive'::regnamespace, 'expire') AND acl.grantee NOT IN (0, p.proowner)
) granted
WHERE EXISTS (SELECT FROM archive.own_grants WHERE table_id IS NULL)
-- Fence: keeps a caller's filter from the hidden rows, as in archive.visible_tables.
OFFSET 0;
