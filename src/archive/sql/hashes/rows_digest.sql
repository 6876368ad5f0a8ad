-- Hashed 10,000 changes at a time, so that memory stays flat however large the batch is. No block crosses such a group.
-- Fence: enable_seqscan and enable_bitmapscan keep to the primary key; a batch that was just copied has no statistics.
-- plan_cache_mode and jit keep each small batch from being planned or compiled anew.
CREATE OR REPLACE FUNCTION archive.rows_digest(batch bigint, in_period smallint, OUT digest bytea, OUT rows bigint)
LANGUAGE plpgsql STABLE
SET jit = off SET enable_seqscan = off SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  part record;
  rest record;
BEGIN
  -- Most batches end within the first group, which is not worth starting workers for.
  SELECT
    coalesce(sum(cardinality(ops)), 0) AS rows,
    sha256(string_agg(archive.block_leaves(k), '' ORDER BY first_seq)) AS hash,
    10000 AS last_block
  INTO part
  FROM archive.blocks k
  WHERE batch_id = batch AND period = in_period AND first_seq <= 10000;

  rows := part.rows;
  digest := CASE WHEN part.hash IS NULL THEN sha256('') ELSE sha256(sha256('') || part.hash) END;

  LOOP
    SELECT min(first_seq) AS from_seq, max(first_seq) AS to_seq INTO rest
    FROM archive.blocks
    WHERE batch_id = batch AND period = in_period AND first_seq > part.last_block;
    EXIT WHEN rest.from_seq IS NULL;

    FOR part IN SELECT * FROM archive.leaf_groups(batch, in_period, rest.from_seq, rest.to_seq) LOOP
      digest := sha256(digest || part.hash);
      rows := rows + part.rows;
    END LOOP;
  END LOOP;
END $$;
