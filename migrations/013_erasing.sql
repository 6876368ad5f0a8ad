-- Carrying out an erasure. An altered change keeps its first hash, so the chain stays whole. What is left of it gets a
-- new salt and a new hash, which the erasure's ledger entry vouches for.

-- What an erasure would do to each batch of its table.
CREATE FUNCTION archive.erasure_effects(e archive.erasures)
RETURNS TABLE (batch_id bigint, period smallint, commit_id bigint, seq integer, key text, before jsonb, after jsonb)
LANGUAGE sql STABLE
BEGIN ATOMIC
  SELECT b.id, b.period, b.commit_id, kept.*
  FROM archive.commits c JOIN archive.batches b ON b.commit_id = c.id, archive.erasure_effect(e, b) kept
  WHERE c.table_id = (e).table_id AND b.rows > 0;
END;

CREATE FUNCTION archive.refuse_altered() RETURNS uuid LANGUAGE plpgsql AS $$
BEGIN
  RAISE 'What an earlier erasure left has been altered, and erasing it again would hide that. Run "delta-audit verify".'
    USING ERRCODE = 'DA409';
END $$;

-- A batch that has no statistics yet looks tiny to the planner, whose loops over it would take quadratic time.
CREATE FUNCTION archive.erase_changes(e archive.erasures, b archive.batches) RETURNS void LANGUAGE plpgsql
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

CREATE FUNCTION archive.erase_commit(erasure bigint, commit_id bigint, kept_metadata text, kept_parameters jsonb, kept_raw jsonb)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  c archive.commits;
  own_hash bytea;
  new_salt uuid := gen_random_uuid();
BEGIN
  SELECT * INTO STRICT c FROM archive.commits WHERE id = commit_id;
  own_hash := archive.values_hash(c.salt, to_jsonb(c.user_metadata)::text, c.parameters, c.raw);
  IF c.sealed_hash IS NOT NULL AND archive.remainder_of(c.id, 0) IS DISTINCT FROM own_hash THEN
    PERFORM archive.refuse_altered();
  END IF;
  INSERT INTO archive.erased
  VALUES (erasure, c.id, 0, archive.values_hash(new_salt, to_jsonb(kept_metadata)::text, kept_parameters, kept_raw));
  UPDATE archive.commits SET sealed_hash = coalesce(sealed_hash, own_hash),
    (salt, user_metadata, parameters, raw) = (new_salt, kept_metadata, kept_parameters, kept_raw)
  WHERE id = c.id;
END $$;

-- Ends an erasure with its ledger entry.
CREATE FUNCTION archive.erase_on_record(e archive.erasures, reason text) RETURNS void LANGUAGE sql
BEGIN ATOMIC
  INSERT INTO archive.ledger (table_id, generation, kind, detail, digest)
  SELECT t.id, t.generation, 'erasure',
    (SELECT jsonb_build_object('erasure', (e).id, 'reason', reason,
       'changes', count(*) FILTER (WHERE seq > 0), 'commits', count(*) FILTER (WHERE seq = 0))
     FROM archive.erased WHERE erasure_id = (e).id)
    || CASE WHEN (e).subjects IS NULL THEN jsonb_build_object('column', (e).columns[1])
       ELSE jsonb_build_object('identified_by', (e).columns) END,
    archive.erasure_digest(e)
  FROM archive.tables t WHERE t.id = (e).table_id;
END;

REVOKE EXECUTE ON FUNCTION archive.erase_changes, archive.erase_commit, archive.erase_on_record FROM PUBLIC;
