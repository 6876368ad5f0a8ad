CREATE OR REPLACE VIEW archive.all_holds AS
SELECT
  h.table_id, h.position, h.note AS matter, h.recorded_by AS placed_by, h.recorded_at AS placed_at,
  r.recorded_by AS released_by, r.recorded_at AS released_at
FROM archive.noted_entries h
LEFT JOIN archive.ledger r ON r.table_id = h.table_id AND r.kind = 'release' AND r.detail -> 'hold' = to_jsonb(h.position)
WHERE h.kind = 'hold';

CREATE OR REPLACE VIEW audit.holds WITH (security_barrier) AS
SELECT t.name AS table_name, h.matter, h.placed_by, h.placed_at, h.released_by, h.released_at
FROM archive.visible_tables t
JOIN archive.all_holds h ON h.table_id = t.id;
