CREATE OR REPLACE VIEW audit.watches WITH (security_barrier) AS
SELECT
  service, kind, name, settings ->> 'location' AS location, settings ->> 'schedule' AS schedule, succeeded_at,
  due_at, retry_at, error
FROM archive.watches
WHERE EXISTS (SELECT FROM archive.own_grants WHERE table_id IS NULL)
  OR table_id IN (SELECT table_id FROM archive.own_grants)
-- Fence: keeps a caller's filter from the hidden rows, as in archive.visible_tables.
OFFSET 0;
