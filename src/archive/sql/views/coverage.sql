CREATE OR REPLACE VIEW audit.coverage WITH (security_barrier) AS
SELECT
  v.name AS table_name, v.location, v.state, v.reason, v.started_at, v.ended_at,
  (
    SELECT count(*)
    FROM archive.commits
    WHERE table_id = t.id AND status = 'gap'
      AND settled_at >= v.started_at AND settled_at < coalesce(v.ended_at, 'infinity')
  ) AS gaps,
  v.masks
FROM archive.coverage v
LEFT JOIN archive.visible_tables t ON lower(t.name) = lower(v.name)
WHERE t.id IS NOT NULL OR EXISTS (SELECT FROM archive.own_grants WHERE table_id IS NULL)
-- Fence: keeps a caller's filter from the hidden rows, as in archive.visible_tables.
OFFSET 0;
