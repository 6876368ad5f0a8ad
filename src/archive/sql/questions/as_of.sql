CREATE OR REPLACE FUNCTION audit.as_of(name text, version bigint, generation integer DEFAULT NULL)
RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  t archive.tables := archive.readable_table(name);
BEGIN
  RETURN QUERY SELECT archive.rows_at(t, coalesce(generation, t.generation), version);
END $$;

CREATE OR REPLACE FUNCTION audit.as_of(name text, at timestamptz)
RETURNS SETOF jsonb
LANGUAGE sql STABLE STRICT
BEGIN ATOMIC
  SELECT audit.as_of(name, v.version, v.generation)
  FROM audit.version_at(name, at) v;
END;

-- An untyped literal or parameter fits both of the above, so it lands here. A time with no zone is UTC.
CREATE OR REPLACE FUNCTION audit.as_of(name text, version_or_time text)
RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE STRICT
SET TimeZone = 'UTC'
AS $$
BEGIN
  IF version_or_time ~ '^\d+$' THEN
    RETURN QUERY SELECT audit.as_of(name, version_or_time::bigint);
  ELSE
    RETURN QUERY SELECT audit.as_of(name, version_or_time::timestamptz);
  END IF;
END $$;
