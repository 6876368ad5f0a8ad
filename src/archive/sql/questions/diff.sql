-- Both rows of a change are given in the columns of the later version. Version -1 is the empty table before version 0.
CREATE OR REPLACE FUNCTION audit.diff(
  name text,
  from_version bigint,
  to_version bigint,
  from_generation integer DEFAULT NULL,
  to_generation integer DEFAULT NULL)
RETURNS TABLE (op text, key jsonb, before jsonb, after jsonb, changed_columns text[])
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
-- Fence: the planner's high estimates would have the query compiled, which takes longer than a small diff.
SET jit = off
AS $$
#variable_conflict use_column
DECLARE
  t archive.tables := archive.readable_table(diff.name);
  layouts archive.layout[] := archive.layouts(t);
  generations integer[] := ARRAY[
    coalesce(from_generation, t.generation),
    coalesce(to_generation, from_generation, t.generation)];
  last integer := archive.layout_at(layouts, generations[2], to_version);
  first integer := CASE from_version WHEN -1 THEN last ELSE archive.layout_at(layouts, generations[1], from_version) END;
  earlier jsonb := (layouts[first]).after;
  later jsonb := (layouts[last]).after;
  key_names text[] := ARRAY(SELECT later -> archive.column_id(layouts, k) ->> 'name' FROM unnest(t.key_columns) k);
  plans jsonb[];
  remasked text;
  is_by_changes boolean;
  runs archive.carry_run[];
BEGIN
  IF (generations[1], from_version) > (generations[2], to_version) THEN
    RAISE 'A diff goes from the earlier point to the later one. Swap them.'
      USING ERRCODE = 'DA400';
  END IF;

  is_by_changes := generations[1] = generations[2]
    AND archive.is_sum_of_changes(t.id, generations[1], from_version, to_version, earlier, later);
  IF is_by_changes THEN
    runs := archive.carry_runs(t.id, generations[1], from_version, to_version);
  ELSE
    PERFORM archive.replay_start(t, generations[1], from_version) WHERE from_version <> -1;
    PERFORM archive.replay_start(t, generations[2], to_version);
  END IF;

  -- A mask shows in a column's type, in its nested types, in its patterns for keys, or in the column's absence.
  SELECT value ->> 'name'
  INTO remasked
  FROM jsonb_each(later) c,
    LATERAL (SELECT earlier -> c.key) earlier_column(was)
  WHERE (was -> 'type', was -> 'maskedKeys') IS DISTINCT FROM (value -> 'type', value -> 'maskedKeys')
    AND (was IS NOT NULL OR value ->> 'since' IS NULL)
    AND (
      was IS NOT NULL AND (
        ARRAY[was ->> 'type', value ->> 'type'] && '{hashed, redacted}'
        OR was -> 'type' = value -> 'type')
      OR (SELECT archive.masks_at(t.id, generations[1], from_version))
        <> (SELECT archive.masks_at(t.id, generations[2], to_version)));

  IF FOUND THEN
    RAISE 'The column % has another mask at version % than at version %, so the two can''t be compared. '
      'Use "delta-audit changes".', to_json(remasked), to_version, from_version
      USING ERRCODE = 'DA409';
  END IF;

  IF key_names = '{}' OR array_position(key_names, NULL) IS NOT NULL THEN
    key_names := (layouts[last]).key_columns;
  END IF;

  -- Columns go straight from one version to the other, so one that was dropped and restored between is no change.
  -- Only those with fields or elements need each step.
  plans := array_remove(ARRAY[archive.plan_between(earlier, later)], NULL) || ARRAY(
    SELECT jsonb_build_object('fields', jsonb_agg(jsonb_build_object(
      'name', c.value -> 'name',
      'from', c.value -> 'name',
      'carry', CASE
        WHEN jsonb_typeof(c.value -> 'type') = 'object' AND c.value -> 'type' <> earlier -> c.key -> 'type'
        THEN l.after -> c.key -> 'carry'
      END)))
    FROM unnest(layouts[first + 1:last]) WITH ORDINALITY l,
      jsonb_each(later) c
    WHERE l.carry IS NOT NULL
    GROUP BY l.ordinality
    HAVING bool_or(jsonb_typeof(c.value -> 'type') = 'object' AND c.value -> 'type' <> earlier -> c.key -> 'type')
    ORDER BY l.ordinality);

  RETURN QUERY
  WITH netted AS (
    SELECT stored, sum(n) AS n
    FROM (
      SELECT CASE WHEN plans = '{}' THEN r ELSE archive.carry_through(r, plans) END, -1
      FROM archive.rows_at(t, generations[1], from_version) r
      WHERE from_version <> -1 AND NOT is_by_changes
      UNION ALL
      SELECT r, 1
      FROM archive.rows_at(t, generations[2], to_version) r
      WHERE NOT is_by_changes
      UNION ALL
      SELECT value, copies::integer
      FROM archive.replayed(t.id, generations[1], from_version, false, to_version, runs)
      WHERE is_by_changes
    ) signed(stored, n)
    GROUP BY stored
    HAVING sum(n) <> 0
  ),
  keyed AS (
    SELECT *, (SELECT jsonb_object_agg(k, stored -> k) FROM unnest(key_names) k) AS key
    FROM netted
  ),
  paired AS (
    SELECT
      *,
      lag(stored) OVER by_key AS old,
      key IS NOT NULL AND sum(abs(n)) OVER by_key = 2 AND sum(n) OVER by_key = 0 AS is_pair
    FROM keyed
    WINDOW by_key AS (PARTITION BY key ORDER BY n ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
  )
  SELECT
    CASE WHEN is_pair THEN 'update' WHEN n > 0 THEN 'insert' ELSE 'delete' END,
    key,
    CASE WHEN is_pair THEN old WHEN n < 0 THEN stored END,
    CASE WHEN n > 0 THEN stored END,
    CASE WHEN is_pair THEN ARRAY(
      SELECT c.value ->> 'name'
      FROM jsonb_each(later) c
      WHERE old -> (c.value ->> 'name') <> stored -> (c.value ->> 'name')
      ORDER BY (c.value ->> 'place')::integer)
    END
  FROM paired,
    generate_series(1, abs(n))
  WHERE NOT (is_pair AND n < 0)
  ORDER BY key, n, stored;
END $$;
