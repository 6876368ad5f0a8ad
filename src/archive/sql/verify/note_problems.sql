-- Each note must be the one that its entry has the hash of, or else what the latest erasure or expiry left of that.
CREATE OR REPLACE FUNCTION archive.note_problems(t archive.tables) RETURNS SETOF archive.problem
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN QUERY
  WITH rewritten AS (
    SELECT DISTINCT ON (note.key) note.key AS position, note.value AS hash
    FROM archive.ledger l, jsonb_each_text(l.detail -> 'notes') note
    WHERE l.table_id = t.id AND l.kind IN ('erasure', 'expiry', 'forget')
    ORDER BY note.key, l.position DESC
  )
  SELECT l.position, l.generation, l.version, 'the entry''s note was altered, added or removed'
  FROM archive.ledger l
  LEFT JOIN archive.notes n ON (n.table_id, n.position) = (t.id, l.position)
  LEFT JOIN rewritten r ON r.position = l.position::text
  WHERE l.table_id = t.id
    AND (l.detail ? 'note' OR n.position IS NOT NULL)
    AND (l.detail ? 'note' AND archive.note_hash(n.salt, n.text) = coalesce(r.hash, l.detail ->> 'note')) IS NOT TRUE;
END $$;
