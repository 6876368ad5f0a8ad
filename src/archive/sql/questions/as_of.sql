CREATE OR REPLACE FUNCTION audit.as_of(name text, version bigint, generation integer DEFAULT NULL)
RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
-- Fence: the planner's high estimates would have the query compiled, which takes longer than a small replay.
SET jit = off
AS $$
DECLARE
  t archive.tables := archive.readable_table(name);
  of_generation integer := coalesce(generation, t.generation);
  start record := archive.replay_start(t, of_generation, version);
  carried record := archive.carry_plans(t.id, of_generation, start.baseline_version, version);
BEGIN
  RETURN QUERY
  SELECT value
  FROM archive.replayed(t.id, of_generation, start.baseline_version, as_of.version, carried.versions, carried.plans),
    generate_series(1, CASE WHEN copies < 0 THEN archive.inconsistent(t.name) ELSE copies END);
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
