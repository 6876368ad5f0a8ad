-- What settles a version. Each function writes the status and the ledger entry together.

CREATE FUNCTION archive.schema_id(wanted jsonb) RETURNS integer LANGUAGE plpgsql STRICT AS $$
DECLARE
  wanted_hash bytea := archive.json_hash(wanted);
BEGIN
  IF NOT EXISTS (SELECT FROM archive.schemas WHERE hash = wanted_hash) THEN
    INSERT INTO archive.schemas (hash, definition) VALUES (wanted_hash, wanted) ON CONFLICT DO NOTHING;
  END IF;
  RETURN (SELECT id FROM archive.schemas WHERE hash = wanted_hash);
END $$;

-- Records batches of one table whose rows this transaction has just copied, and whose commits it has locked.
CREATE FUNCTION archive.record_batches(shared jsonb, batches jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  template archive.batches := jsonb_populate_record(NULL::archive.batches, shared);
  b archive.batches;
  c archive.commits;
  copied record;
  entry archive.ledger;
  entries archive.ledger[] := '{}';
  -- An erasure locks every commit of its table, so none can be under way.
  has_erasures boolean := EXISTS (SELECT FROM archive.erasures WHERE table_id = (
    SELECT table_id FROM archive.commits WHERE id = (batches -> 0 ->> 'commit_id')::bigint));
BEGIN
  FOR b IN SELECT * FROM jsonb_populate_recordset(template, batches) LOOP
    IF has_erasures AND b.rows > 0 THEN PERFORM archive.withhold_erased(b); END IF;
    copied := archive.rows_digest(b.id, b.period);
    IF copied.rows <> b.rows THEN
      RAISE '% changes were copied where % were counted', copied.rows, b.rows USING ERRCODE = 'data_corrupted';
    END IF;
    b.seq_offset := coalesce((SELECT sum(rows) FROM archive.batches WHERE commit_id = b.commit_id), 0);
    INSERT INTO archive.batches SELECT (b).*;
    IF b.is_baseline THEN
      SELECT * INTO STRICT c FROM archive.commits WHERE id = b.commit_id;
    ELSE
      UPDATE archive.commits u
      SET status = 'captured', settled_at = now(), gap_reason = NULL, error = NULL, error_kind = NULL, retry_at = NULL,
        -- A gap that is filled owes no baseline, unless the archive starts with it.
        owes_baseline = owes_baseline AND (status <> 'gap' OR NOT b.is_complete OR version > 0 AND version = (
          SELECT first_version FROM archive.generations g WHERE (g.table_id, g.generation) = (u.table_id, u.generation)))
      WHERE id = b.commit_id RETURNING * INTO STRICT c;
    END IF;
    entry.table_id := c.table_id;
    entry.generation := c.generation;
    entry.version := c.version;
    entry.kind := CASE WHEN b.is_baseline THEN 'baseline' ELSE 'capture' END;
    entry.detail := archive.batch_detail(b, c);
    entry.digest := copied.digest;
    entries := entries || entry;
  END LOOP;
  INSERT INTO archive.ledger SELECT * FROM unnest(entries);
END $$;

-- Where masks changed between two versions, rows of the one can't be carried into the other, so a baseline is owed.
-- Called under the ledger's lock: of two neighbours captured at once, the later to commit sees the other.
CREATE FUNCTION archive.owe_baselines_at_seams(of_table integer, of_generation integer, versions bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  UPDATE archive.commits SET owes_baseline = true WHERE id IN (
    SELECT later.id
    FROM archive.commits later
    JOIN archive.batches b ON b.id = later.id
    JOIN archive.commits earlier
      ON (earlier.table_id, earlier.generation, earlier.version) = (of_table, of_generation, later.version - 1)
    JOIN archive.batches a ON a.commit_id = earlier.id
    WHERE (later.table_id, later.generation) = (of_table, of_generation) AND later.version = ANY (versions)
      AND b.is_complete AND a.after_schema <> b.before_schema
      AND NOT EXISTS (SELECT FROM archive.batches WHERE commit_id = later.id AND is_baseline)
    -- Only a baseline locks a captured commit, and it may be waiting for the ledger.
    FOR NO KEY UPDATE OF later SKIP LOCKED);
END $$;

-- Makes gaps of those of these commits that are still pending, and returns them.
CREATE FUNCTION archive.record_gaps(commit_ids bigint[], reason text, message text) RETURNS SETOF archive.commits
LANGUAGE plpgsql AS $$
DECLARE
  c archive.commits;
BEGIN
  -- Every commit is locked before the ledger is, as in a capture.
  PERFORM FROM archive.commits WHERE id = ANY (commit_ids) ORDER BY id FOR NO KEY UPDATE;
  FOR c IN SELECT * FROM archive.commits WHERE id = ANY (commit_ids) AND status = 'pending' ORDER BY generation, version
  LOOP
    UPDATE archive.commits
    SET status = 'gap', gap_reason = reason, settled_at = now(), error = message, error_kind = NULL, retry_at = NULL,
      owes_baseline = true
    WHERE id = c.id RETURNING * INTO c;
    INSERT INTO archive.ledger (table_id, generation, version, kind, detail)
    VALUES (c.table_id, c.generation, c.version, 'gap',
      jsonb_build_object('reason', reason, 'message', message, 'commit', encode(archive.commit_hash(c), 'hex'))
        || CASE WHEN c.fingerprint IS NULL THEN '{"unread": true}'::jsonb ELSE '{}' END);
    RETURN NEXT c;
  END LOOP;
END $$;

-- Starts a new period of coverage, unless the current one says the same.
CREATE FUNCTION archive.record_coverage(of_name text, at_location text, new_state text, why text, new_masks jsonb)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  at timestamptz;
BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('delta-audit coverage'), hashtext(lower(of_name)));
  IF EXISTS (
    SELECT FROM archive.coverage WHERE lower(name) = lower(of_name) AND ended_at IS NULL
      AND (location, state, reason, masks) IS NOT DISTINCT FROM (at_location, new_state, why, new_masks)
  ) THEN RETURN; END IF;
  at := clock_timestamp();
  UPDATE archive.coverage SET ended_at = at WHERE lower(name) = lower(of_name) AND ended_at IS NULL;
  INSERT INTO archive.coverage (name, location, state, reason, masks, started_at)
  VALUES (of_name, at_location, new_state, why, new_masks, at);
END $$;
