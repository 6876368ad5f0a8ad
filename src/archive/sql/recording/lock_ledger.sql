-- Held to the end of the transaction, so take it last.
CREATE OR REPLACE FUNCTION archive.lock_ledger(table_id integer) RETURNS void LANGUAGE sql
RETURN pg_advisory_xact_lock(hashtext('delta-audit ledger'), table_id);
