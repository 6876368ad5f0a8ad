CREATE OR REPLACE FUNCTION archive.erase_commit(erasure bigint, commit_id bigint, kept_metadata text, kept_parameters jsonb, kept_raw jsonb)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  c archive.commits;
  own_hash bytea;
  new_salt uuid := gen_random_uuid();
BEGIN
  SELECT * INTO STRICT c FROM archive.commits WHERE id = commit_id;
  own_hash := archive.values_hash(c.salt, to_jsonb(c.user_metadata)::text, c.parameters, c.raw);
  IF c.sealed_hash IS NOT NULL AND archive.remainder_of(c.id, 0) IS DISTINCT FROM own_hash THEN
    PERFORM archive.refuse_altered();
  END IF;
  INSERT INTO archive.erased
  VALUES (erasure, c.id, 0, archive.values_hash(new_salt, to_jsonb(kept_metadata)::text, kept_parameters, kept_raw));
  UPDATE archive.commits SET sealed_hash = coalesce(sealed_hash, own_hash),
    (salt, user_metadata, parameters, raw) = (new_salt, kept_metadata, kept_parameters, kept_raw)
  WHERE id = c.id;
END $$;
