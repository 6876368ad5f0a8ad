-- Held to the end of the transaction.
CREATE OR REPLACE FUNCTION archive.lock_coverage(name text) RETURNS void
LANGUAGE sql
RETURN pg_advisory_xact_lock(hashtext('delta-audit coverage'), hashtext(lower(name)));
