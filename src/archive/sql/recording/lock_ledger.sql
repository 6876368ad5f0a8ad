-- Held to the end of the transaction, so take it last.
CREATE OR REPLACE FUNCTION archive.lock_ledger(table_id integer) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  -- Once an entry can be seen, a receipt or `safe-to-vacuum` may vouch for it, so it must be on disk by then.
  IF current_setting('synchronous_commit') = 'off' THEN
    SET LOCAL synchronous_commit = on;
  END IF;

  PERFORM pg_advisory_xact_lock(hashtext('delta-audit ledger'), table_id);
END $$;
