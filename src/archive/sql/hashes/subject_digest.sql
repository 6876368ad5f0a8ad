-- Frozen: stored hashes rest on what this returns.
CREATE OR REPLACE FUNCTION archive.subject_digest(salt uuid, image jsonb, names text[]) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
  spelled text := salt;
  name text;
BEGIN
  FOREACH name IN ARRAY names LOOP
    spelled := spelled || ',' || coalesce(encode(convert_to(archive.subject_text(image -> name), 'UTF8'), 'hex'), '-');
  END LOOP;

  RETURN encode(sha256(convert_to(spelled, 'UTF8')), 'hex');
END $$;
