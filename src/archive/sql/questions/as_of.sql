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
  plan_versions bigint[];
  plans jsonb[];
BEGIN
  SELECT
    coalesce(array_agg(c.version ORDER BY c.version), '{}'),
    coalesce(array_agg(b.carry ORDER BY c.version), '{}')
  INTO plan_versions, plans
  FROM archive.commits c
  JOIN archive.batches b ON b.id = c.id
  WHERE (c.table_id, c.generation) = (t.id, of_generation)
    AND b.carry IS NOT NULL
    AND c.version > start.baseline_version
    AND c.version <= as_of.version;

  -- Each stored row counts +1 or -1 in the schema that it was written in. Rows are netted there, the rest are carried
  -- through the later schema changes, and netted again.
  RETURN QUERY
  WITH signed AS (
    SELECT side.value, side.n, width_bucket(c.version + side.schema_shift, plan_versions) AS plans_passed
    FROM archive.commits c
    JOIN archive.batches b ON b.commit_id = c.id
    JOIN archive.changes x ON (x.batch_id, x.period) = (b.id, b.period),
      LATERAL (
        VALUES
          (x.after, 1, 0),
          (CASE WHEN x.partial AND x.after IS NOT NULL THEN x.after || x.before ELSE x.before END, -1, -1)
      ) side(value, n, schema_shift)
    WHERE (c.table_id, c.generation) = (t.id, of_generation)
      AND side.value IS NOT NULL
      AND c.version BETWEEN start.baseline_version AND as_of.version
      AND b.is_baseline = (c.version = start.baseline_version)
  ),
  carried AS (
    SELECT
      CASE
        WHEN plans_passed = cardinality(plans) THEN value
        ELSE archive.carry_through(value, plans[plans_passed + 1:])
      END AS value,
      sum(n) AS n
    FROM signed
    GROUP BY signed.value, plans_passed
    HAVING sum(n) <> 0
  )
  SELECT value
  FROM (SELECT value, sum(n)::bigint AS n FROM carried GROUP BY value) netted,
    generate_series(1, CASE WHEN n < 0 THEN archive.inconsistent(t.name) ELSE n END);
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
