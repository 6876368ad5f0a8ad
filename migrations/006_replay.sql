-- Replay: a table's rows at a version, from version 0 or one baseline and the changes after it.

-- Postgres prints a large float with more digits than it needs where the shortest form lies on a rounding boundary.
CREATE FUNCTION archive.shortest(printed numeric, is_double boolean) RETURNS numeric LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
  digits integer := length(trunc(abs(printed))::text);
  shorter numeric;
BEGIN
  IF digits < (CASE WHEN is_double THEN 16 ELSE 8 END) OR digits > 30 THEN RETURN printed; END IF;
  FOR kept IN 1 .. least(digits - 1, 16) LOOP
    shorter := round(printed, kept - digits);
    IF (CASE WHEN is_double THEN shorter::float8 = printed::float8 ELSE shorter::float4 = printed::float4 END) THEN
      RETURN shorter;
    END IF;
  END LOOP;
  RETURN printed;
END $$;

-- Writes an encoded value as the next version's schema would, by a plan from src/model/carry.ts.
-- It never fails on a value of another shape: rows that are already deleted pass through it too, and cancel out.
CREATE FUNCTION archive.carry(value jsonb, plan jsonb) RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE SET extra_float_digits = 1 AS $$
DECLARE
  kind text := jsonb_typeof(value);
  conversion text := plan ->> 'convert';
  number numeric;
BEGIN
  IF plan ? 'fields' AND kind = 'object' THEN
    RETURN (
      SELECT coalesce(jsonb_object_agg(f ->> 'name', CASE
        WHEN f -> 'carry' = 'null' THEN value -> (f ->> 'from')
        ELSE archive.carry(value -> (f ->> 'from'), f -> 'carry') END), '{}')
      FROM jsonb_array_elements(plan -> 'fields') fields(f));
  ELSIF plan ? 'elements' AND kind = 'array' THEN
    RETURN (
      SELECT coalesce(jsonb_agg(archive.carry(element, plan -> 'elements') ORDER BY place), '[]')
      FROM jsonb_array_elements(value) WITH ORDINALITY elements(element, place));
  ELSIF plan ? 'keys' AND kind = 'object' THEN
    RETURN (
      SELECT coalesce(jsonb_object_agg(
        CASE WHEN plan -> 'keys' = 'null' THEN k ELSE archive.carry(
          CASE WHEN k ~ '^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d{1,3})?$' THEN k::jsonb ELSE to_jsonb(k) END,
          plan -> 'keys') #>> '{}' END,
        archive.carry(v, plan -> 'values')), '{}')
      FROM jsonb_each(value) entries(k, v));
  ELSIF kind = 'string' AND conversion = 'date_to_ntz' THEN
    RETURN to_jsonb((value #>> '{}') || 'T00:00:00.000000');
  ELSIF kind = 'string' AND conversion = 'ntz_to_date' THEN
    RETURN to_jsonb(split_part(value #>> '{}', 'T', 1));
  ELSIF kind = 'number' AND plan ? 'scale' THEN
    RETURN to_jsonb(round(value::numeric, (plan ->> 'scale')::integer));
  ELSIF kind = 'number' AND conversion IN ('to_double', 'float_to_double', 'double_to_float') THEN
    number := value::numeric;
    IF conversion <> 'to_double' AND abs(number) BETWEEN 1e-45 AND 3.4028235e38 THEN
      number := CASE conversion
        WHEN 'float_to_double' THEN archive.shortest(number::float4::float8::text::numeric, true)
        ELSE archive.shortest(number::float8::float4::text::numeric, false) END;
    END IF;
    RETURN to_jsonb(CASE WHEN scale(number) = 0 THEN round(number, 1) ELSE number END);
  END IF;
  RETURN value;
END $$;

CREATE FUNCTION archive.carry_through(value jsonb, plans jsonb[]) RETURNS jsonb LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
  plan jsonb;
BEGIN
  FOREACH plan IN ARRAY plans LOOP value := archive.carry(value, plan); END LOOP;
  RETURN value;
END $$;

-- The baseline that a replay to this version starts from (none for version 0), or an error that says why it can't.
CREATE FUNCTION archive.replay_start(t archive.tables, of_generation integer, wanted bigint,
  OUT baseline_id bigint, OUT baseline_version bigint, OUT schema_id integer)
LANGUAGE plpgsql STABLE AS $$
DECLARE
  known record;
  blocker record;
  cannot text := format('The rows of %s at version %s can''t be known', t.name, wanted);
BEGIN
  SELECT min(version) AS first, max(version) AS last INTO known
  FROM archive.commits WHERE (table_id, generation) = (t.id, of_generation);
  IF (wanted BETWEEN known.first AND known.last) IS NOT TRUE THEN
    RAISE '%: the archive has % of generation %.', cannot,
      coalesce('versions ' || known.first || ' to ' || known.last, 'no version'), of_generation USING ERRCODE = 'DA409';
  END IF;

  SELECT b.id, c.version, b.after_schema INTO baseline_id, baseline_version, schema_id
  FROM archive.commits c JOIN archive.batches b ON b.commit_id = c.id AND b.is_baseline
  WHERE (c.table_id, c.generation) = (t.id, of_generation) AND c.version <= wanted ORDER BY c.version DESC LIMIT 1;
  baseline_version := coalesce(baseline_version, -1);

  SELECT * INTO blocker FROM (
    SELECT v AS version, CASE
      WHEN c.id IS NULL THEN 'is missing from the archive'
      WHEN c.status = 'gap' THEN format('is a gap (%s)', c.gap_reason)
      WHEN c.status = 'pending' THEN 'is still pending'
      WHEN b.is_complete IS NOT TRUE THEN 'was captured without all its rows, as its capture setting asked'
      WHEN b.before_schema <> lag(b.after_schema, 1, schema_id) OVER (ORDER BY v)
        THEN 'was captured with other masks than the version before'
      END AS why
    FROM generate_series(greatest(baseline_version + 1, known.first), wanted) v
    LEFT JOIN archive.commits c ON (c.table_id, c.generation, c.version) = (t.id, of_generation, v)
    LEFT JOIN archive.batches b ON b.id = c.id
  ) versions WHERE why IS NOT NULL ORDER BY version DESC LIMIT 1;
  IF FOUND THEN
    RAISE '%: version % %, and no baseline lies between.', cannot, blocker.version, blocker.why USING ERRCODE = 'DA409';
  ELSIF baseline_id IS NULL AND known.first > 0 THEN
    RAISE '%: the archive starts at version %, and has no baseline by then.', cannot, known.first USING ERRCODE = 'DA409';
  END IF;

  IF wanted > baseline_version THEN
    SELECT b.after_schema INTO schema_id FROM archive.commits c JOIN archive.batches b ON b.id = c.id
    WHERE (c.table_id, c.generation, c.version) = (t.id, of_generation, wanted);
  END IF;
END $$;

CREATE FUNCTION archive.inconsistent(table_name text) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
  RAISE 'The archive of % removes a row that it never added, so its rows can''t be known. Run "delta-audit verify"; if it passes, please report this.',
    table_name USING ERRCODE = 'DA409';
END $$;

CREATE FUNCTION audit.as_of(name text, version bigint, generation integer DEFAULT NULL) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  t archive.tables := archive.readable_table(name);
  of_generation integer := coalesce(generation, t.generation);
  start record := archive.replay_start(t, of_generation, version);
  plan_versions bigint[];
  plans jsonb[];
BEGIN
  SELECT coalesce(array_agg(c.version ORDER BY c.version), '{}'), coalesce(array_agg(b.carry ORDER BY c.version), '{}')
  INTO plan_versions, plans
  FROM archive.commits c JOIN archive.batches b ON b.id = c.id
  WHERE (c.table_id, c.generation) = (t.id, of_generation) AND b.carry IS NOT NULL
    AND c.version > start.baseline_version AND c.version <= as_of.version;

  -- Each stored row counts +1 or -1 in the schema that it was written in. Rows are netted there, the rest are carried
  -- through the later schema changes, and netted again.
  RETURN QUERY
  WITH signed AS (
    SELECT side.value, side.n, width_bucket(c.version + side.schema_shift, plan_versions) AS plans_passed
    FROM archive.commits c
    JOIN archive.batches b ON b.commit_id = c.id
    JOIN archive.changes x ON (x.batch_id, x.period) = (b.id, b.period),
    LATERAL (VALUES (x.after, 1, 0), (CASE WHEN x.partial AND x.after IS NOT NULL THEN x.after || x.before ELSE x.before END, -1, -1))
      side(value, n, schema_shift)
    WHERE (c.table_id, c.generation) = (t.id, of_generation) AND side.value IS NOT NULL
      AND c.version BETWEEN start.baseline_version AND as_of.version
      AND b.is_baseline = (c.version = start.baseline_version)
  ), carried AS (
    SELECT CASE WHEN plans_passed = cardinality(plans) THEN value
      ELSE archive.carry_through(value, plans[plans_passed + 1:]) END AS value, sum(n) AS n
    FROM signed GROUP BY signed.value, plans_passed HAVING sum(n) <> 0
  )
  SELECT value FROM (SELECT value, sum(n)::bigint AS n FROM carried GROUP BY value) netted,
  generate_series(1, CASE WHEN n < 0 THEN archive.inconsistent(t.name) ELSE n END);
END $$;

-- The version that was current at a time. Commit times can go backwards, so each counts as the latest so far.
CREATE FUNCTION audit.version_at(name text, at timestamptz, OUT generation integer, OUT version bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  t archive.tables := archive.readable_table(name);
  found_commit archive.commits;
BEGIN
  FOR of_generation IN REVERSE t.generation .. 1 LOOP
    SELECT * INTO found_commit FROM archive.commits c
    WHERE (c.table_id, c.generation) = (t.id, of_generation) AND c.version < coalesce((
      SELECT min(later.version) FROM archive.commits later
      WHERE (later.table_id, later.generation) = (t.id, of_generation) AND later.committed_at > at
    ), 9223372036854775807)
    ORDER BY c.version DESC LIMIT 1;
    CONTINUE WHEN NOT FOUND;
    IF found_commit.committed_at IS NULL THEN
      RAISE 'The version of % at % can''t be known: the time of version % is not in the archive (%).', t.name,
        archive.utc_text(at), found_commit.version, coalesce(found_commit.gap_reason, 'pending') USING ERRCODE = 'DA409';
    END IF;
    generation := of_generation;
    version := found_commit.version;
    RETURN;
  END LOOP;
  RAISE 'The archive of % has no commit at or before %.', t.name, archive.utc_text(at) USING ERRCODE = 'DA409';
END $$;

CREATE FUNCTION audit.as_of(name text, at timestamptz) RETURNS SETOF jsonb LANGUAGE sql STABLE STRICT
BEGIN ATOMIC
  SELECT audit.as_of(name, v.version, v.generation) FROM audit.version_at(name, at) v;
END;

-- An untyped literal or parameter fits both of the above, so it lands here. A time with no zone is UTC.
CREATE FUNCTION audit.as_of(name text, version_or_time text) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE STRICT SET TimeZone = 'UTC' AS $$
BEGIN
  IF version_or_time ~ '^\d+$' THEN
    RETURN QUERY SELECT audit.as_of(name, version_or_time::bigint);
  ELSE
    RETURN QUERY SELECT audit.as_of(name, version_or_time::timestamptz);
  END IF;
END $$;
