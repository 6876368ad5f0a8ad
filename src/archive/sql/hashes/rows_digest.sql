-- Hashed 10,000 changes at a time, so that memory stays flat however large the batch is.
-- Fence: enable_seqscan and enable_bitmapscan keep to the primary key, which has the rows in order; a batch that was
-- just copied has no statistics. plan_cache_mode and jit keep each small batch from being planned or compiled anew.
CREATE OR REPLACE FUNCTION archive.rows_digest(batch bigint, in_period smallint, OUT digest bytea, OUT rows bigint)
LANGUAGE plpgsql STABLE
SET jit = off SET enable_seqscan = off SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  part record;
  rest record;
BEGIN
  -- Most batches end within the first group, which is not worth starting workers for.
  SELECT count(*) AS rows, max(seq) AS last_seq, sha256(string_agg(leaf, '')) AS hash INTO part
  FROM (
    SELECT seq, archive.change_leaf(x) AS leaf
    FROM archive.changes x
    WHERE batch_id = batch AND period = in_period
    ORDER BY seq
    LIMIT 10000) changes;

  rows := part.rows;
  digest := CASE WHEN rows = 0 THEN sha256('') ELSE sha256(sha256('') || part.hash) END;

  WHILE rows >= 10000 LOOP
    SELECT min(seq) AS first_seq, max(seq) AS final_seq INTO rest
    FROM archive.changes
    WHERE batch_id = batch AND period = in_period AND seq > part.last_seq;
    EXIT WHEN rest.first_seq IS NULL;

    FOR part IN SELECT * FROM archive.leaf_groups(batch, in_period, rest.first_seq, rest.final_seq) LOOP
      digest := sha256(digest || part.hash);
      rows := rows + part.rows;
    END LOOP;
  END LOOP;
END $$;
