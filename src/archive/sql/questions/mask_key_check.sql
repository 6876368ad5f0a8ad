-- Lets a reader's command see that it has the wrong DELTA_AUDIT_MASK_KEY, where it would otherwise find nothing.
CREATE OR REPLACE FUNCTION audit.mask_key_check(name text)
RETURNS text
LANGUAGE sql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
RETURN (archive.readable_table(name)).mask_key_check;
