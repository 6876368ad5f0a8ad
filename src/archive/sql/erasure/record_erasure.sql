-- Ends an erasure with its ledger entry. `notes` has, by ledger position, what is left of the notes that it alters.
CREATE OR REPLACE FUNCTION archive.record_erasure(erasure bigint, reason text, notes jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  e archive.erasures;
  kept archive.notes[];
  entry jsonb;
  digest bytea;
BEGIN
  SELECT * INTO STRICT e FROM archive.erasures WHERE id = erasure;
  PERFORM archive.refuse_altered()
  FROM archive.notes n
  JOIN archive.ledger l USING (table_id, position)
  WHERE n.table_id = e.table_id AND notes ? n.position::text AND archive.note_hash(n.salt, n.text) <> coalesce((
    SELECT later.detail -> 'notes' ->> n.position::text
    FROM archive.ledger later
    WHERE later.table_id = e.table_id AND later.kind IN ('erasure', 'expiry', 'forget')
      AND later.detail -> 'notes' ? n.position::text
    ORDER BY later.position DESC
    LIMIT 1), l.detail ->> 'note');
  kept := ARRAY(SELECT ROW(e.table_id, key::bigint, gen_random_uuid(), value)::archive.notes FROM jsonb_each_text(notes));

  SELECT jsonb_strip_nulls(jsonb_build_object(
    'erasure', e.id,
    'changes', count(*) FILTER (WHERE seq > 0),
    'commits', count(*) FILTER (WHERE seq = 0),
    'column', CASE WHEN e.subjects IS NULL THEN e.columns[1] END,
    'identified_by', CASE WHEN e.subjects IS NOT NULL THEN e.columns END,
    'notes', (SELECT jsonb_object_agg(k.position, archive.note_hash(k.salt, k.text)) FROM unnest(kept) k)))
  INTO entry
  FROM archive.erased
  WHERE erasure_id = e.id;
  digest := archive.erasure_digest(e);

  PERFORM archive.refuse_held(e.table_id, true);
  PERFORM archive.add_noted_entry(t.id, t.generation, NULL, 'erasure', entry, reason, digest)
  FROM archive.tables t
  WHERE t.id = e.table_id;

  UPDATE archive.notes n
  SET (salt, text) = (k.salt, k.text)
  FROM unnest(kept) k
  WHERE (n.table_id, n.position) = (k.table_id, k.position);
END $$;
