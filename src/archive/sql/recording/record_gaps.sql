-- Makes gaps of those of these commits that are still pending, and returns them.
CREATE OR REPLACE FUNCTION archive.record_gaps(commit_ids bigint[], reason text, message text)
RETURNS SETOF archive.commits
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c archive.commits;
  detail jsonb;
BEGIN
  -- Every commit is locked before the ledger is, as in a capture.
  PERFORM FROM archive.commits WHERE id = ANY (commit_ids) ORDER BY id FOR NO KEY UPDATE;

  FOR c IN
    SELECT *
    FROM archive.commits
    WHERE id = ANY (commit_ids) AND status = 'pending'
    ORDER BY generation, version
  LOOP
    UPDATE archive.commits
    SET status = 'gap', gap_reason = reason, settled_at = now(), error = NULL, error_kind = NULL, retry_at = NULL,
      owes_baseline = true
    WHERE id = c.id
    RETURNING * INTO c;

    detail := jsonb_build_object('reason', reason, 'commit', encode(archive.commit_hash(c), 'hex'))
      || CASE WHEN c.fingerprint IS NULL THEN '{"unread": true}'::jsonb ELSE '{}' END;
    IF reason = 'skipped' THEN
      PERFORM archive.add_noted_entry(c.table_id, c.generation, c.version, 'gap', detail, message);
    ELSE
      INSERT INTO archive.ledger (table_id, generation, version, kind, detail)
      VALUES (c.table_id, c.generation, c.version, 'gap', detail || jsonb_build_object('message', message));
    END IF;

    RETURN NEXT c;
  END LOOP;
END $$;
