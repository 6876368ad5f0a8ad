-- Leaves changes as the temporary table `erasing` has them. An altered change keeps its first hash, so the chain stays
-- whole. What is left of it gets a new salt and a new hash, which the erasure's ledger entry vouches for. Its block
-- loses its seed, and has the other changes' salts written out.
CREATE OR REPLACE FUNCTION archive.erase_changes(erasure bigint) RETURNS void LANGUAGE plpgsql
-- Fence: archive.erased has no statistics for the rows that go in here, and the guard would scan it for each change.
SET enable_seqscan = off SET jit = off AS $$
DECLARE
  place record;
  k archive.blocks;
BEGIN
  CREATE INDEX ON pg_temp.erasing (batch_id, seq);

  FOR place IN SELECT DISTINCT batch_id, period, first_seq FROM pg_temp.erasing ORDER BY 1, 3 LOOP
    SELECT * INTO STRICT k
    FROM archive.blocks
    WHERE (batch_id, period, first_seq) = (place.batch_id, place.period, place.first_seq);

    PERFORM archive.refuse_altered()
    FROM archive.salted_changes(k) x
    WHERE k.sealed_hashes IS NOT NULL AND x.sealed_hash IS NOT NULL
      AND archive.remainder_of(k.batch_id, x.seq) IS DISTINCT FROM archive.values_hash(x.salt, x.key, x.before, x.after);

    -- The guard of archive.blocks lets an update through once archive.erased has its hashes, so those are written first.
    INSERT INTO archive.erased
    SELECT erasure, batch_id, seq, archive.values_hash(salt, key, before, after)
    FROM pg_temp.erasing
    WHERE batch_id = k.batch_id AND seq >= k.first_seq AND seq < k.first_seq + cardinality(k.ops);

    UPDATE archive.blocks
    SET (seed, salts, keys, before, after, sealed_hashes) = (
      SELECT
        NULL::uuid, string_agg(uuid_send(salt), ''), array_agg(key), array_agg(kept.before), array_agg(kept.after),
        array_agg(sealed_hash)
      FROM (
        SELECT
          coalesce(e.salt, x.salt) AS salt,
          CASE WHEN e.seq IS NULL THEN x.key ELSE e.key END AS key,
          CASE WHEN e.seq IS NULL THEN x.before ELSE e.before END AS before,
          CASE WHEN e.seq IS NULL THEN x.after ELSE e.after END AS after,
          coalesce(x.sealed_hash, CASE WHEN e.seq IS NOT NULL THEN archive.values_hash(x.salt, x.key, x.before, x.after) END)
            AS sealed_hash
        FROM archive.salted_changes(k) x
        -- Fence: each change is looked up, where a join might read all of the batch's for each block.
        LEFT JOIN LATERAL (SELECT * FROM pg_temp.erasing WHERE (batch_id, seq) = (k.batch_id, x.seq) OFFSET 0) e ON true
        ORDER BY x.seq) kept)
    WHERE (batch_id, period, first_seq) = (k.batch_id, k.period, k.first_seq);
  END LOOP;
END $$;
