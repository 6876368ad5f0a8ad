-- A `retention` gap can be rescued until its files are vacuumed, so it holds up `safe-to-vacuum` unless it is here.
CREATE OR REPLACE VIEW audit.waivers WITH (security_barrier) AS
SELECT
  t.name AS table_name, l.generation, l.version,
  l.note AS reason,
  coalesce((l.detail ->> 'waived_at')::timestamptz, l.recorded_at) AS recorded_at,
  coalesce(l.detail ->> 'waived_by', l.recorded_by) AS recorded_by
FROM archive.visible_tables t
JOIN archive.noted_entries l ON l.table_id = t.id AND l.kind = 'waiver';
