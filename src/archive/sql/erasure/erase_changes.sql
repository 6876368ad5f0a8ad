-- A batch that has no statistics yet looks tiny to the planner, whose loops over it would take quadratic time.
CREATE OR REPLACE FUNCTION archive.erase_changes(e archive.erasures, b archive.batches) RETURNS void LANGUAGE plpgsql
SET enable_nestloop = off SET enable_seqscan = off SET jit = off AS $$
BEGIN
  -- The guard of archive.changes lets an update through once archive.erased has its hash, so that is written first.
  WITH kept AS MATERIALIZED (
    SELECT kept.*, CASE
      WHEN x.sealed_hash IS NOT NULL
        AND archive.remainder_of(b.id, x.seq) IS DISTINCT FROM archive.values_hash(x.salt, x.key, x.before, x.after)
      THEN archive.refuse_altered() ELSE gen_random_uuid() END AS salt
    FROM archive.erasure_effect(e, b) kept JOIN archive.changes x ON (x.batch_id, x.period, x.seq) = (b.id, b.period, kept.seq)
  ), listed AS (
    INSERT INTO archive.erased SELECT e.id, b.id, seq, archive.values_hash(salt, key, before, after) FROM kept RETURNING seq
  )
  UPDATE archive.changes x
  SET sealed_hash = coalesce(x.sealed_hash, archive.values_hash(x.salt, x.key, x.before, x.after)),
    (salt, key, before, after) = (kept.salt, kept.key, kept.before, kept.after)
  FROM kept WHERE (x.batch_id, x.period, x.seq) = (b.id, b.period, kept.seq) AND (SELECT count(*) FROM listed) > 0;
END $$;
