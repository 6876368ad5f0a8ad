-- The ledger, with the words that a person gave each entry. The oldest entries hold theirs in `detail`.
CREATE OR REPLACE VIEW archive.noted_entries AS
SELECT
  l.table_id, l.position, l.kind, l.generation, l.version, l.recorded_at, l.recorded_by, l.detail, l.digest, l.hash,
  CASE
    WHEN l.detail ? 'note' THEN (
      SELECT text
      FROM archive.notes n
      WHERE (n.table_id, n.position) = (l.table_id, l.position))
    WHEN l.kind = 'erasure' THEN l.detail ->> 'reason'
    WHEN l.kind = 'gap' AND l.detail ->> 'reason' = 'skipped' THEN l.detail ->> 'message'
  END AS note
FROM archive.ledger l;
