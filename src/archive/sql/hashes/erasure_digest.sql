-- Frozen: stored hashes rest on what this returns.
CREATE OR REPLACE FUNCTION archive.erasure_digest(e archive.erasures) RETURNS bytea
LANGUAGE plpgsql STABLE AS $$
DECLARE
  digest bytea := archive.json_hash(jsonb_build_array(e.id, e.columns, e.renames_seen, e.hashed, e.salt, e.subjects));
  leaves bytea;
BEGIN
  FOR leaves IN
    SELECT string_agg(convert_to(concat(batch_id, ' ', seq, E'\n'), 'UTF8') || remainder, '' ORDER BY place)
    FROM (
      SELECT *, row_number() OVER (ORDER BY batch_id, seq) - 1 AS place
      FROM archive.erased
      WHERE erasure_id = e.id) x
    GROUP BY place / 10000
    ORDER BY place / 10000
  LOOP
    digest := sha256(digest || sha256(leaves));
  END LOOP;

  RETURN digest;
END $$;
