-- Records batches of one table whose rows this transaction has just copied, and whose commits it has locked.
-- `texts` has, by commit id, the user_metadata, parameters and raw entry that a masked table's commit settles with.
CREATE OR REPLACE FUNCTION archive.record_batches(shared jsonb, batches jsonb, texts jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  template archive.batches := jsonb_populate_record(NULL::archive.batches, shared);
  b archive.batches;
  c archive.commits;
  copied record;
  entry archive.ledger;
  entries archive.ledger[] := '{}';
  settled archive.commits;
  cut bigint[];
BEGIN
  FOR b IN SELECT * FROM jsonb_populate_recordset(template, batches) LOOP
    copied := archive.rows_digest(b.id, b.period);
    IF copied.rows <> b.rows THEN
      RAISE '% changes were copied where % were counted', copied.rows, b.rows USING ERRCODE = 'data_corrupted';
    END IF;

    b.seq_offset := coalesce((SELECT sum(rows) FROM archive.batches WHERE commit_id = b.commit_id), 0);
    INSERT INTO archive.batches SELECT (b).*;

    IF b.is_baseline THEN
      SELECT * INTO STRICT c FROM archive.commits WHERE id = b.commit_id;
    ELSE
      IF texts ? b.commit_id::text THEN
        settled := jsonb_populate_record(NULL::archive.commits, texts -> b.commit_id::text);
        UPDATE archive.commits
        SET (user_metadata, parameters, raw) = (settled.user_metadata, settled.parameters, settled.raw),
          status = 'captured', settled_at = now()
        WHERE id = b.commit_id AND status = 'pending';
      END IF;

      UPDATE archive.commits u
      SET status = 'captured', settled_at = now(), gap_reason = NULL, error = NULL, error_kind = NULL, retry_at = NULL,
        -- A gap that is filled owes no baseline, unless the archive starts with it.
        owes_baseline = owes_baseline AND (status <> 'gap' OR NOT b.is_complete OR version > 0 AND version = (
          SELECT first_version
          FROM archive.generations g
          WHERE (g.table_id, g.generation) = (u.table_id, u.generation)))
      WHERE id = b.commit_id
      RETURNING * INTO STRICT c;
    END IF;

    cut := coalesce(cut, archive.expired_through(c.table_id));
    IF ARRAY[c.generation, c.version, b.is_baseline::integer] <= cut THEN
      RAISE 'Version % has expired, so its rows are not stored again.', c.version USING ERRCODE = 'DA409';
    END IF;

    entry.table_id := c.table_id;
    entry.generation := c.generation;
    entry.version := c.version;
    entry.kind := CASE WHEN b.is_baseline THEN 'baseline' ELSE 'capture' END;
    entry.detail := archive.batch_detail(b, c) || jsonb_strip_nulls(jsonb_build_object('table_rows', b.table_rows));
    entry.digest := copied.digest;
    entries := entries || entry;
  END LOOP;

  INSERT INTO archive.ledger SELECT * FROM unnest(entries);
END $$;
