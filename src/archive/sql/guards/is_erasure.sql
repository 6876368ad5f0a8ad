-- Whether an update keeps the first hash, and leaves just what an erasure has listed.
CREATE OR REPLACE FUNCTION archive.is_erasure(
  batch bigint, seq integer, first_hash bytea, kept_hash bytea, remainder bytea
) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
  RETURN (kept_hash = first_hash AND remainder = archive.remainder_of(batch, seq)) IS TRUE;
END $$;
