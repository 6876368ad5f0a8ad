-- Adds a ledger entry that has a person's own words. Those can name a subject, so the entry holds only their salted
-- hash, and an erasure can reach them.
CREATE OR REPLACE FUNCTION archive.add_noted_entry(
  of_table integer, of_generation integer, at_version bigint, kind text, detail jsonb, note text,
  digest bytea DEFAULT NULL
) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  salt uuid := gen_random_uuid();
  noted jsonb := detail || jsonb_build_object('note', archive.note_hash(salt, note));
  place bigint;
BEGIN
  INSERT INTO archive.ledger (table_id, generation, version, kind, detail, digest)
  VALUES (of_table, of_generation, at_version, kind, noted, digest)
  RETURNING position INTO place;

  INSERT INTO archive.notes VALUES (of_table, place, salt, note);
END $$;
