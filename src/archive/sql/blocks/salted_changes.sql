-- What an erasure can alter of a block's changes.
CREATE OR REPLACE FUNCTION archive.salted_changes(k archive.blocks)
RETURNS TABLE (seq integer, salt uuid, key text, before jsonb, after jsonb, sealed_hash bytea)
LANGUAGE plpgsql IMMUTABLE ROWS 100 AS $$
DECLARE
  salts bytea := archive.salts_of(k);
BEGIN
  RETURN QUERY
  SELECT
    k.first_seq + place, encode(nullif(substr(salts, 16 * place + 1, 16), ''), 'hex')::uuid, x.key, x.before, x.after,
    x.sealed_hash
  FROM (
    SELECT
      generate_series(0, cardinality(k.ops) - 1) AS place, unnest(k.keys) AS key, unnest(k.before) AS before,
      unnest(k.after) AS after, unnest(k.sealed_hashes) AS sealed_hash) x;
END $$;
