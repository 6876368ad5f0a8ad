-- Who last set each column of the one row that has these values.
CREATE OR REPLACE FUNCTION audit.blame(
  name text,
  key jsonb,
  digests jsonb DEFAULT NULL,
  at_version bigint DEFAULT NULL,
  at_generation integer DEFAULT NULL)
RETURNS TABLE (
  column_name text,
  value jsonb,
  generation integer,
  version bigint,
  op text,
  committed_at timestamptz,
  user_name text,
  operation text,
  is_certain boolean)
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
-- Fence: compiling a look-up takes longer than running it.
SET jit = off
AS $$
#variable_conflict use_column
DECLARE
  t archive.tables := archive.readable_table(blame.name);
  layouts archive.layout[] := archive.layouts(t);
  wanted jsonb := archive.resolve_key(t, layouts, blame.key, digests);
  of_generation integer := coalesce(at_generation, t.generation);
  up_to bigint := coalesce(at_version, 9007199254740991);
  last integer := archive.layout_at(layouts, of_generation, up_to);
  columns jsonb := (layouts[last]).after;
  baseline bigint := (
    SELECT coalesce(max(first_version), -1)
    FROM unnest(layouts[:last]) l
    WHERE l.generation = of_generation
      AND is_baseline);
  unknown_until bigint := (
    SELECT coalesce(max(least(last_version, up_to)), -1)
    FROM audit.missing(t.name) m
    WHERE m.generation = of_generation
      AND first_version <= up_to);
  trail archive.found_change[];
  c archive.found_change;
  live record;
  sought jsonb;
  below bigint := 2 * up_to + 2;
  setters jsonb := '{}';
BEGIN
  IF at_version IS NOT NULL AND NOT EXISTS (
    SELECT FROM archive.commits WHERE (table_id, generation, version) = (t.id, of_generation, at_version))
  THEN
    RAISE 'The archive of % has no version % in generation %.', t.name, at_version, of_generation
      USING ERRCODE = 'DA409';
  END IF;
  IF last IS NULL THEN
    RETURN;
  END IF;

  trail := ARRAY(SELECT f FROM archive.trail(t, layouts, wanted, last, up_to) f);

  -- As in a replay: what is left when each removal since the last baseline has cancelled a row.
  SELECT
    sum(n) AS rows,
    (array_agg(stored ORDER BY newest DESC))[1] AS stored,
    max(newest) AS newest
  INTO live
  FROM (
    SELECT stored, sum(n) AS n, max(f.version) AS newest
    FROM unnest(trail) f,
      LATERAL (VALUES (after, 1, is_wanted), (before, -1, was_wanted)) sides(stored, n, counts)
    WHERE counts
      AND (f.version > baseline OR f.version = baseline AND f.op = 's')
    GROUP BY stored
    HAVING sum(n) > 0
  ) rows;

  -- Where a change is missing, an old row is never cancelled, so the latest change decides.
  IF live.rows IS NULL OR unknown_until > baseline AND NOT (trail[1]).is_wanted THEN
    RETURN;
  END IF;
  IF live.rows > 1 AND (unknown_until <= baseline OR (trail[2]).version = live.newest) THEN
    RAISE '% rows of % have these values. Give more columns, so that they pick one.', live.rows, t.name
      USING ERRCODE = 'DA409';
  END IF;

  -- Walks back from the live row to its insert. The first change met that set a column is its setter.
  sought := live.stored;
  <<searches>>
  LOOP
    FOREACH c IN ARRAY trail LOOP
      -- A baseline comes after the changes of its version.
      CONTINUE WHEN 2 * c.version + (c.op = 's')::integer >= below OR c.after IS DISTINCT FROM sought;
      below := 2 * c.version + (c.op = 's')::integer;

      SELECT coalesce(
        jsonb_object_agg(
          col.key,
          jsonb_build_array(
            c.version,
            CASE WHEN c.op = 's' THEN 'snapshot' WHEN c.before IS NULL THEN 'insert' ELSE 'update' END)),
        '{}') || setters
      INTO setters
      FROM jsonb_each(columns) col
      WHERE c.op <> 's'
        AND CASE
          WHEN c.op = 'u' THEN c.changed_columns ? ((layouts[c.layout]).after -> col.key ->> 'name')
          ELSE c.before -> (col.value ->> 'name') IS DISTINCT FROM c.after -> (col.value ->> 'name')
            OR col.value ->> 'type' = 'redacted'
        END;

      CONTINUE WHEN c.op = 's';
      EXIT searches WHEN c.before IS NULL;
      sought := c.before;

      IF NOT c.was_wanted THEN
        -- This update gave the row the wanted values, so its earlier changes are found by its old ones.
        SELECT jsonb_object_agg(k.key, k.value || jsonb_build_object(
          'value', sought -> (columns -> k.key ->> 'name'),
          'digests', '[]'::jsonb))
        INTO wanted
        FROM jsonb_each(wanted) k;

        trail := ARRAY(SELECT f FROM archive.trail(t, layouts, wanted, last, c.version - 1) f);
        CONTINUE searches;
      END IF;
    END LOOP;
    EXIT;
  END LOOP;

  RETURN QUERY
  SELECT
    col.value ->> 'name',
    live.stored -> (col.value ->> 'name'),
    of_generation,
    setter.version,
    CASE WHEN is_added THEN 'add_column' ELSE setters -> col.key ->> 1 END,
    m.committed_at,
    m.user_name,
    m.operation,
    coalesce(setter.version > unknown_until, false)
  FROM jsonb_each(columns) col
  CROSS JOIN LATERAL (SELECT (col.value ->> 'since')::bigint, (setters -> col.key ->> 0)::bigint) versions(added, set)
  CROSS JOIN LATERAL (SELECT added > coalesce(set, below / 2) AS is_added) adding
  CROSS JOIN LATERAL (SELECT CASE WHEN is_added THEN added ELSE set END AS version) setter
  LEFT JOIN archive.commits m ON (m.table_id, m.generation, m.version) = (t.id, of_generation, setter.version)
  ORDER BY (col.value ->> 'place')::integer;
END $$;
