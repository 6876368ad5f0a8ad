-- Leaves each of these commits with the given user_metadata, parameters and raw entry, as erase_changes does a change.
CREATE OR REPLACE FUNCTION archive.erase_commits(erasure bigint, remainders jsonb) RETURNS void LANGUAGE plpgsql
-- Fence: as in erase_changes.
SET enable_seqscan = off AS $$
DECLARE
  kept archive.commits;
  c archive.commits;
  own_hash bytea;
BEGIN
  FOR kept IN SELECT * FROM jsonb_populate_recordset(NULL::archive.commits, remainders) LOOP
    SELECT * INTO STRICT c FROM archive.commits WHERE id = kept.id;
    own_hash := archive.values_hash(c.salt, to_jsonb(c.user_metadata)::text, c.parameters, c.raw);
    IF c.sealed_hash IS NOT NULL AND archive.remainder_of(c.id, 0) IS DISTINCT FROM own_hash THEN
      PERFORM archive.refuse_altered();
    END IF;

    kept.salt := gen_random_uuid();
    INSERT INTO archive.erased
    VALUES (erasure, c.id, 0, archive.values_hash(kept.salt, to_jsonb(kept.user_metadata)::text, kept.parameters, kept.raw));
    UPDATE archive.commits
    SET sealed_hash = coalesce(sealed_hash, own_hash),
      (salt, user_metadata, parameters, raw) = (kept.salt, kept.user_metadata, kept.parameters, kept.raw)
    WHERE id = c.id;
  END LOOP;
END $$;
