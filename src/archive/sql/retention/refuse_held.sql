-- Fails if the table is under a legal hold, by any of its names. The `final` look is taken under the ledgers' locks, just
-- before the entry of a removal: a hold that was placed while the removal ran undoes it.
CREATE OR REPLACE FUNCTION archive.refuse_held(of_table integer, is_final boolean) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  names integer[] := ARRAY(
    SELECT id
    FROM archive.tables
    WHERE id = of_table OR twin_of = (SELECT twin_of FROM archive.tables WHERE id = of_table)
    ORDER BY id);
  held record;
BEGIN
  PERFORM archive.lock_ledger(id) FROM unnest(names) id WHERE is_final;

  SELECT t.id, t.name, string_agg(to_json(h.matter)::text, ', ' ORDER BY h.position) AS matters INTO held
  FROM archive.all_holds h
  JOIN archive.tables t ON t.id = h.table_id
  WHERE h.table_id = ANY (names) AND h.released_at IS NULL
  GROUP BY t.id
  ORDER BY t.name;

  IF FOUND THEN
    RAISE '% is under a legal hold for %, so nothing was removed. "delta-audit release" ends a hold.',
      held.name || CASE WHEN held.id = of_table THEN '' ELSE ', which is another name of this table,' END, held.matters
      USING ERRCODE = 'DA423';
  END IF;
END $$;
