-- The hash of what the latest erasure left of a change, or null if none touched it.
CREATE OR REPLACE FUNCTION archive.remainder_of(batch bigint, of_seq integer) RETURNS bytea
LANGUAGE sql STABLE
RETURN (
  SELECT remainder
  FROM archive.erased
  WHERE (batch_id, seq) = (batch, of_seq)
  ORDER BY erasure_id DESC
  LIMIT 1);
