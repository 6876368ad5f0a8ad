-- Grants a privilege on every column of a private table but these.
CREATE OR REPLACE FUNCTION archive.grant_columns(grantee name, privilege text, target regclass, withheld name[])
RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE (
    SELECT format('GRANT %s (%s) ON %s TO %I', privilege, string_agg(quote_ident(attname), ', '), target, grantee)
    FROM pg_attribute
    WHERE attrelid = target AND attnum > 0 AND NOT attisdropped AND attname <> ALL (withheld));
END $$;
