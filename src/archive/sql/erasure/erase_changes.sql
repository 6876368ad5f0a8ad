-- Leaves changes as the temporary table `erasing` has them. An altered change keeps its first hash, so the chain stays
-- whole. What is left of it gets a new salt and a new hash, which the erasure's ledger entry vouches for.
CREATE OR REPLACE FUNCTION archive.erase_changes(erasure bigint) RETURNS void LANGUAGE plpgsql
-- Fence: archive.erased has no statistics for the rows that go in here, and the guard would scan it for each change.
SET enable_seqscan = off SET jit = off AS $$
BEGIN
  PERFORM archive.refuse_altered()
  FROM pg_temp.erasing e
  JOIN archive.changes x USING (batch_id, period, seq)
  WHERE x.sealed_hash IS NOT NULL
    AND archive.remainder_of(x.batch_id, x.seq) IS DISTINCT FROM archive.values_hash(x.salt, x.key, x.before, x.after);

  -- The guard of archive.changes lets an update through once archive.erased has its hash, so that is written first.
  INSERT INTO archive.erased
  SELECT erasure, batch_id, seq, archive.values_hash(salt, key, before, after) FROM pg_temp.erasing;

  UPDATE archive.changes x
  SET sealed_hash = coalesce(x.sealed_hash, archive.values_hash(x.salt, x.key, x.before, x.after)),
    (salt, key, before, after) = (e.salt, e.key, e.before, e.after)
  FROM pg_temp.erasing e
  WHERE (x.batch_id, x.period, x.seq) = (e.batch_id, e.period, e.seq);
END $$;
