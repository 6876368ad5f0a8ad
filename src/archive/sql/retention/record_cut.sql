-- Ends a removal with its ledger entry, unless the table has come under a hold. Reviewers quote values, so their notes on
-- those versions go too. Who gave which verdict stays.
CREATE OR REPLACE FUNCTION archive.record_cut(of_table integer, cut bigint[], detail jsonb, reason text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  kept archive.notes[];
BEGIN
  PERFORM archive.refuse_held(of_table, true);

  kept := ARRAY(
    SELECT ROW(of_table, position, gen_random_uuid(), '[expired]')::archive.notes
    FROM archive.ledger l
    JOIN archive.notes USING (table_id, position)
    WHERE table_id = of_table AND kind = 'review' AND ARRAY[generation, version, 0] <= cut AND text <> '[expired]');

  -- A debt of a baseline can't be met before the cut, so it moves there. After `forget` the next version takes it up.
  UPDATE archive.commits
  SET owes_baseline = true
  WHERE (table_id, generation, version) = (of_table, cut[1], cut[2]) AND cut[3] = 0
    AND EXISTS (SELECT FROM archive.commits WHERE (table_id, generation) = (of_table, cut[1]) AND version < cut[2] AND owes_baseline);
  UPDATE archive.commits
  SET owes_baseline = false
  WHERE table_id = of_table AND owes_baseline AND ARRAY[generation, version, 1] <= cut;

  PERFORM archive.add_noted_entry(
    of_table, cut[1]::integer, nullif(cut[2], -1), CASE cut[3] WHEN 0 THEN 'expiry' ELSE 'forget' END,
    jsonb_strip_nulls((detail - 'partitions') || jsonb_build_object(
      'notes', (SELECT jsonb_object_agg(k.position, archive.note_hash(k.salt, k.text)) FROM unnest(kept) k))),
    reason);

  UPDATE archive.notes n
  SET (salt, text) = (k.salt, k.text)
  FROM unnest(kept) k
  WHERE (n.table_id, n.position) = (k.table_id, k.position);
END $$;
