-- Frozen: stored hashes rest on what this returns.
-- A block's salts, 16 bytes each. A call of a hash costs more than its bytes do, so each gives four.
CREATE OR REPLACE FUNCTION archive.salts_of(k archive.blocks) RETURNS bytea
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
  IF k.seed IS NULL THEN
    -- Appending reads them from disk once, where each caller's substr would do it again.
    RETURN k.salts || ''::bytea;
  END IF;
  RETURN (
    SELECT string_agg(sha512(uuid_send(k.seed) || int4send(n)), '')
    FROM generate_series(0, (cardinality(k.ops) - 1) / 4) n);
END $$;
