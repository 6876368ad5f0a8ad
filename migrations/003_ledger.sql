-- The hashes of the ledger. Capture and verify call the same functions, and docs/ledger.md gives the format.

-- The role that the session acts as. Inside a SECURITY DEFINER function, current_user would be the owner.
CREATE FUNCTION archive.caller() RETURNS name LANGUAGE sql STABLE
RETURN coalesce(nullif(current_setting('role'), 'none')::name, session_user);

CREATE FUNCTION archive.utc_text(at timestamptz) RETURNS text LANGUAGE sql STABLE
RETURN to_char(at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"');

CREATE FUNCTION archive.json_hash(value jsonb) RETURNS bytea LANGUAGE sql STABLE
RETURN sha256(convert_to(value::text, 'UTF8'));

-- Salted, so that once the values and the salt are erased, the hash does not let anyone guess them.
CREATE FUNCTION archive.values_hash(salt uuid, a text, b jsonb, c jsonb) RETURNS bytea LANGUAGE sql STABLE PARALLEL SAFE
RETURN sha256(uuid_send(salt) || convert_to(concat(a, E'\n', b, E'\n', c), 'UTF8'));

CREATE FUNCTION archive.commit_hash(c archive.commits) RETURNS bytea LANGUAGE sql STABLE
RETURN archive.json_hash(jsonb_build_array(
  c.generation, c.version, c.fingerprint, archive.utc_text(c.committed_at), c.operation, c.user_name, c.user_id,
  c.job_id, c.run_id, c.notebook_id, c.cluster_id, c.statement_id, c.metrics, c.renamed,
  encode(coalesce(c.sealed_hash, archive.values_hash(c.salt, to_jsonb(c.user_metadata)::text, c.parameters, c.raw)), 'hex')));

-- What a ledger entry says of a batch, apart from its rows.
CREATE FUNCTION archive.batch_detail(b archive.batches, c archive.commits) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN jsonb_strip_nulls(jsonb_build_object(
    'method', b.method, 'rows', b.rows, 'inserted', b.inserted, 'updated', b.updated, 'deleted', b.deleted,
    -- A baseline can be taken while its commit can't be read yet, so only a capture or a gap vouches for the commit.
    'commit', CASE WHEN NOT b.is_baseline THEN encode(archive.commit_hash(c), 'hex') END,
    'shape', encode(archive.json_hash(jsonb_build_array(
      (SELECT definition FROM archive.schemas WHERE id = b.before_schema),
      (SELECT definition FROM archive.schemas WHERE id = b.after_schema),
      b.carry, b.key_columns, b.is_complete, b.seq_offset)), 'hex')));
END $$;

CREATE FUNCTION archive.change_leaf(x archive.changes) RETURNS bytea LANGUAGE sql STABLE PARALLEL SAFE
RETURN convert_to(concat(x.seq, ' ', x.op, x.paired_by, ' ', x.partial, ' ', x.changed_columns, E'\n'), 'UTF8')
  || coalesce(x.sealed_hash, archive.values_hash(x.salt, x.key, x.before, x.after), '');

-- The hashes of 1,000,000 changes' leaves, 10,000 at a time. Printing jsonb is most of the work, so the server's
-- parallel workers share it. Each group is a query of its own: a batch that was just copied has no statistics, and the
-- planner would not split one scan of it.
CREATE FUNCTION archive.leaf_groups(batch bigint, in_period smallint, first_seq bigint, final_seq bigint)
RETURNS TABLE (rows bigint, last_seq integer, hash bytea) LANGUAGE plpgsql STABLE
SET parallel_setup_cost = 0 SET parallel_tuple_cost = 0 SET work_mem = '16MB' AS $$
BEGIN
  RETURN QUERY EXECUTE (
    SELECT string_agg(format($group$
      SELECT count(*), max(seq), sha256(string_agg(leaf, '')) FROM (
        SELECT seq, archive.change_leaf(x) AS leaf FROM archive.changes x
        WHERE batch_id = %s AND period = %s AND seq >= %s AND seq < %s ORDER BY seq) in_order
      HAVING count(*) > 0$group$,
      batch, in_period, start, start + 10000), ' UNION ALL ') || ' ORDER BY 2'
    FROM generate_series(first_seq, least(final_seq, first_seq + 990000), 10000) start);
END $$;

-- Hashed 10,000 changes at a time, so that memory stays flat however large the batch is.
CREATE FUNCTION archive.rows_digest(batch bigint, in_period smallint, OUT digest bytea, OUT rows bigint)
LANGUAGE plpgsql STABLE SET jit = off SET enable_seqscan = off SET enable_bitmapscan = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  part record;
  rest record;
BEGIN
  -- Most batches end within the first group, which is not worth starting workers for.
  SELECT count(*) AS rows, max(seq) AS last_seq, sha256(string_agg(leaf, '')) AS hash INTO part
  FROM (
    SELECT seq, archive.change_leaf(x) AS leaf FROM archive.changes x
    WHERE batch_id = batch AND period = in_period ORDER BY seq LIMIT 10000
  ) changes;
  rows := part.rows;
  digest := CASE WHEN rows = 0 THEN sha256('') ELSE sha256(sha256('') || part.hash) END;
  WHILE rows >= 10000 LOOP
    SELECT min(seq) AS first_seq, max(seq) AS final_seq INTO rest FROM archive.changes
    WHERE batch_id = batch AND period = in_period AND seq > part.last_seq;
    EXIT WHEN rest.first_seq IS NULL;
    FOR part IN SELECT * FROM archive.leaf_groups(batch, in_period, rest.first_seq, rest.final_seq) LOOP
      digest := sha256(digest || part.hash);
      rows := rows + part.rows;
    END LOOP;
  END LOOP;
END $$;

CREATE FUNCTION archive.entry_hash(previous bytea, table_name text, e archive.ledger) RETURNS bytea
LANGUAGE sql STABLE
RETURN archive.json_hash(jsonb_build_array(
  encode(previous, 'hex'), table_name, e.position, e.kind, e.generation, e.version, archive.utc_text(e.recorded_at),
  e.recorded_by, e.detail, encode(e.digest, 'hex')));

-- Held to the end of the transaction, so take it last.
CREATE FUNCTION archive.lock_ledger(table_id integer) RETURNS void LANGUAGE sql
RETURN pg_advisory_xact_lock(hashtext('delta-audit ledger'), table_id);

-- The database sets an entry's place, time, author and hash, so that a writer can't choose them.
CREATE FUNCTION archive.chain_entry() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  head record;
BEGIN
  PERFORM archive.lock_ledger(NEW.table_id);
  SELECT position, hash INTO head FROM archive.ledger WHERE table_id = NEW.table_id ORDER BY position DESC LIMIT 1;
  NEW.position := coalesce(head.position, 0) + 1;
  NEW.recorded_at := now();
  NEW.recorded_by := archive.caller();
  NEW.hash := archive.entry_hash(head.hash, (SELECT name FROM archive.tables WHERE id = NEW.table_id), NEW);
  RETURN NEW;
END $$;

CREATE TRIGGER chain BEFORE INSERT ON archive.ledger FOR EACH ROW EXECUTE FUNCTION archive.chain_entry();
