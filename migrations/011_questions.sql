-- Who last set each column of a row, and the net change between two versions.

-- The plans that carry a row from the `after` of one layout to the `after` of a later one.
CREATE FUNCTION archive.plans_between(layouts archive.layout[], first integer, last integer) RETURNS jsonb[]
LANGUAGE sql IMMUTABLE RETURN ARRAY(
  SELECT plan FROM unnest(layouts[first + 1:last]) WITH ORDINALITY l, LATERAL (VALUES (l.seam, 0), (l.carry, 1)) plans(plan, step)
  WHERE plan IS NOT NULL ORDER BY l.ordinality, step);

-- The wanted row's changes up to a version, newest first, with their rows in the columns of that version. A delete and
-- an insert that are alone in their version count as an update, as they would have been under this key.
CREATE FUNCTION archive.trail(t archive.tables, layouts archive.layout[], wanted jsonb, last integer, up_to bigint)
RETURNS SETOF archive.found_change LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN QUERY
  WITH carried AS (
    SELECT f.*, archive.carry_through(f.after, plans) AS new,
      archive.carry_through(archive.carry(f.before, (layouts[f.layout]).carry), plans) AS old
    FROM archive.find_changes(t, layouts[:last], wanted) f, archive.plans_between(layouts, f.layout, last) plans
    WHERE (layouts[f.layout]).generation = (layouts[last]).generation AND f.version <= up_to
  ), paired AS (
    SELECT *, count(*) FILTER (WHERE op = 'd') OVER same = 1 AND count(*) FILTER (WHERE op = 'i') OVER same = 1 AS is_pair,
      first_value(old) OVER (same ORDER BY op = 'd' DESC) AS deleted
    FROM carried WINDOW same AS (PARTITION BY version)
  )
  SELECT layout, version, seq, batch_id, batch_seq, period, op, CASE WHEN is_pair AND op = 'i' THEN deleted ELSE old END, new,
    changed_columns, was_wanted OR is_pair AND op = 'i', is_wanted
  FROM paired WHERE NOT (is_pair AND op = 'd') ORDER BY version DESC, op = 's' DESC, seq DESC;
END $$;

CREATE FUNCTION audit.blame(name text, key jsonb, digests jsonb DEFAULT NULL, at_version bigint DEFAULT NULL,
  at_generation integer DEFAULT NULL)
RETURNS TABLE (column_name text, value jsonb, generation integer, version bigint, op text, committed_at timestamptz,
  user_name text, operation text, is_certain boolean)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
#variable_conflict use_column
DECLARE
  t archive.tables := archive.readable_table(blame.name);
  layouts archive.layout[] := archive.layouts(t);
  wanted jsonb := archive.resolve_key(t, layouts, blame.key, digests);
  of_generation integer := coalesce(at_generation, t.generation);
  up_to bigint := coalesce(at_version, 9007199254740991);
  last integer := archive.layout_at(layouts, of_generation, up_to);
  columns jsonb := (layouts[last]).after;
  baseline bigint := (SELECT coalesce(max(first_version), -1) FROM unnest(layouts[:last]) l
    WHERE l.generation = of_generation AND is_baseline);
  unknown_until bigint := (SELECT coalesce(max(least(last_version, up_to)), -1) FROM audit.missing(t.name) m
    WHERE m.generation = of_generation AND first_version <= up_to);
  trail archive.found_change[];
  c archive.found_change;
  live record;
  sought jsonb;
  below bigint := 2 * up_to + 2;
  setters jsonb := '{}';
BEGIN
  IF at_version IS NOT NULL AND NOT EXISTS (
    SELECT FROM archive.commits WHERE (table_id, generation, version) = (t.id, of_generation, at_version)) THEN
    RAISE 'The archive of % has no version % in generation %.', t.name, at_version, of_generation USING ERRCODE = 'DA409';
  END IF;
  IF last IS NULL THEN RETURN; END IF;
  trail := ARRAY(SELECT f FROM archive.trail(t, layouts, wanted, last, up_to) f);
  -- As in a replay: what is left when each removal since the last baseline has cancelled a row.
  SELECT sum(n) AS rows, (array_agg(stored ORDER BY newest DESC))[1] AS stored, max(newest) AS newest INTO live FROM (
    SELECT stored, sum(n) AS n, max(f.version) AS newest
    FROM unnest(trail) f, LATERAL (VALUES (after, 1, is_wanted), (before, -1, was_wanted)) sides(stored, n, counts)
    WHERE counts AND (f.version > baseline OR f.version = baseline AND f.op = 's') GROUP BY stored HAVING sum(n) > 0) rows;
  -- Where a change is missing, an old row is never cancelled, so the latest change decides.
  IF live.rows IS NULL OR unknown_until > baseline AND NOT (trail[1]).is_wanted THEN RETURN; END IF;
  IF live.rows > 1 AND (unknown_until <= baseline OR (trail[2]).version = live.newest) THEN
    RAISE '% rows of % have these values. Give more columns, so that they pick one.', live.rows, t.name USING ERRCODE = 'DA409';
  END IF;

  sought := live.stored;
  <<searches>> LOOP
    FOREACH c IN ARRAY trail LOOP
      -- A baseline comes after the changes of its version.
      CONTINUE WHEN 2 * c.version + (c.op = 's')::integer >= below OR c.after IS DISTINCT FROM sought;
      below := 2 * c.version + (c.op = 's')::integer;
      SELECT coalesce(jsonb_object_agg(col.key, jsonb_build_array(c.version,
          CASE WHEN c.op = 's' THEN 'snapshot' WHEN c.before IS NULL THEN 'insert' ELSE 'update' END)), '{}') || setters
      INTO setters FROM jsonb_each(columns) col
      WHERE c.op <> 's' AND CASE WHEN c.op = 'u' THEN c.changed_columns ? ((layouts[c.layout]).after -> col.key ->> 'name')
        ELSE c.before -> (col.value ->> 'name') IS DISTINCT FROM c.after -> (col.value ->> 'name')
          OR col.value ->> 'type' = 'redacted' END;
      CONTINUE WHEN c.op = 's';
      EXIT searches WHEN c.before IS NULL;
      sought := c.before;
      IF NOT c.was_wanted THEN
        -- This update gave the row the wanted values, so its earlier changes are found by its old ones.
        SELECT jsonb_object_agg(k.key, k.value || jsonb_build_object('value', sought -> (columns -> k.key ->> 'name'), 'digests', '[]'::jsonb))
        INTO wanted FROM jsonb_each(wanted) k;
        trail := ARRAY(SELECT f FROM archive.trail(t, layouts, wanted, last, c.version - 1) f);
        CONTINUE searches;
      END IF;
    END LOOP;
    EXIT;
  END LOOP;

  RETURN QUERY
  SELECT col.value ->> 'name', live.stored -> (col.value ->> 'name'), of_generation, setter.version,
    CASE WHEN is_added THEN 'add_column' ELSE setters -> col.key ->> 1 END, m.committed_at, m.user_name, m.operation,
    coalesce(setter.version > unknown_until, false)
  FROM jsonb_each(columns) col
  CROSS JOIN LATERAL (SELECT (col.value ->> 'since')::bigint, (setters -> col.key ->> 0)::bigint) versions(added, set)
  CROSS JOIN LATERAL (SELECT added > coalesce(set, below / 2) AS is_added) adding
  CROSS JOIN LATERAL (SELECT CASE WHEN is_added THEN added ELSE set END AS version) setter
  LEFT JOIN archive.commits m ON (m.table_id, m.generation, m.version) = (t.id, of_generation, setter.version)
  ORDER BY (col.value ->> 'place')::integer;
END $$;

-- Both rows of a change are given in the columns of the later version.
CREATE FUNCTION audit.diff(name text, from_version bigint, to_version bigint, from_generation integer DEFAULT NULL,
  to_generation integer DEFAULT NULL)
RETURNS TABLE (op text, key jsonb, before jsonb, after jsonb, changed_columns text[])
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
#variable_conflict use_column
DECLARE
  t archive.tables := archive.readable_table(diff.name);
  layouts archive.layout[] := archive.layouts(t);
  generations integer[] := ARRAY[coalesce(from_generation, t.generation), coalesce(to_generation, from_generation, t.generation)];
  first integer := archive.layout_at(layouts, generations[1], from_version);
  last integer := archive.layout_at(layouts, generations[2], to_version);
  earlier jsonb := (layouts[first]).after;
  later jsonb := (layouts[last]).after;
  key_names text[] := ARRAY(SELECT later -> archive.column_id(layouts, k) ->> 'name' FROM unnest(t.key_columns) k);
  plans jsonb[];
  remasked text;
BEGIN
  IF (generations[1], from_version) > (generations[2], to_version) THEN
    RAISE 'A diff goes from the earlier point to the later one. Swap them.' USING ERRCODE = 'DA400';
  END IF;
  PERFORM archive.replay_start(t, generations[1], from_version), archive.replay_start(t, generations[2], to_version);
  SELECT value ->> 'name' INTO remasked FROM jsonb_each(later) c, LATERAL (SELECT earlier -> c.key ->> 'type') was(type)
  WHERE type <> value ->> 'type' AND ARRAY[type, value ->> 'type'] && '{hashed, redacted}';
  IF FOUND THEN
    RAISE 'The column % has another mask at version % than at version %, so the two can''t be compared. Use "delta-audit changes".',
      to_json(remasked), to_version, from_version USING ERRCODE = 'DA409';
  END IF;
  IF key_names = '{}' OR array_position(key_names, NULL) IS NOT NULL THEN key_names := (layouts[last]).key_columns; END IF;

  -- Columns go straight from one version to the other, so one that was dropped and restored between is no change.
  -- Only those with fields or elements need each step.
  plans := array_remove(ARRAY[archive.plan_between(earlier, later)], NULL) || ARRAY(
    SELECT jsonb_build_object('fields', jsonb_agg(jsonb_build_object('name', c.value -> 'name', 'from', c.value -> 'name',
      'carry', CASE WHEN jsonb_typeof(c.value -> 'type') = 'object' AND c.value -> 'type' <> earlier -> c.key -> 'type'
        THEN l.after -> c.key -> 'carry' END)))
    FROM unnest(layouts[first + 1:last]) WITH ORDINALITY l, jsonb_each(later) c
    WHERE l.carry IS NOT NULL GROUP BY l.ordinality
    HAVING bool_or(jsonb_typeof(c.value -> 'type') = 'object' AND c.value -> 'type' <> earlier -> c.key -> 'type')
    ORDER BY l.ordinality);

  RETURN QUERY
  WITH netted AS (
    SELECT stored, sum(n) AS n FROM (
      SELECT CASE WHEN plans = '{}' THEN r ELSE archive.carry_through(r, plans) END, -1
      FROM audit.as_of(t.name, from_version, generations[1]) r
      UNION ALL SELECT r, 1 FROM audit.as_of(t.name, to_version, generations[2]) r) signed(stored, n)
    GROUP BY stored HAVING sum(n) <> 0
  ), keyed AS (
    SELECT *, (SELECT jsonb_object_agg(k, stored -> k) FROM unnest(key_names) k) AS key FROM netted
  ), paired AS (
    SELECT *, lag(stored) OVER by_key AS old,
      key IS NOT NULL AND sum(abs(n)) OVER by_key = 2 AND sum(n) OVER by_key = 0 AS is_pair
    FROM keyed WINDOW by_key AS (PARTITION BY key ORDER BY n ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
  )
  SELECT CASE WHEN is_pair THEN 'update' WHEN n > 0 THEN 'insert' ELSE 'delete' END, key,
    CASE WHEN is_pair THEN old WHEN n < 0 THEN stored END, CASE WHEN n > 0 THEN stored END,
    CASE WHEN is_pair THEN ARRAY(
      SELECT c.value ->> 'name' FROM jsonb_each(later) c WHERE old -> (c.value ->> 'name') <> stored -> (c.value ->> 'name')
      ORDER BY (c.value ->> 'place')::integer) END
  FROM paired, generate_series(1, abs(n)) WHERE NOT (is_pair AND n < 0) ORDER BY key, n, stored;
END $$;
