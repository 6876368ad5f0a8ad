-- A table's layouts, oldest first. Generations, and the two sides of a gap, are joined by name and by known renames.
CREATE OR REPLACE FUNCTION archive.layouts(t archive.tables)
RETURNS archive.layout[]
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  layouts archive.layout[] := '{}';
  l archive.layout;
  s record;
  rename text[];
  renamed jsonb;
  known jsonb := '[]';
  reached bigint[] := '{0, 0}';
  latest jsonb := '{}';
  latest_schema integer;
  is_as_before boolean;
  cut bigint[] := archive.expired_through(t.id);
BEGIN
  FOR s IN
    SELECT
      *,
      lead(version - 1, 1, 9007199254740991) OVER (PARTITION BY generation, is_baseline ORDER BY version) AS last
    FROM (
      SELECT
        b.*,
        b.carry IS NULL
          AND lag(b.carry) OVER kind IS NULL
          AND NOT is_baseline
          AND (before_schema, after_schema, key_columns)
            = (lag(before_schema) OVER kind, lag(after_schema) OVER kind, lag(key_columns) OVER kind) AS repeats
      FROM archive.layout_starts start,
        LATERAL (
          SELECT c.generation, c.version, is_baseline, before_schema, after_schema, key_columns, carry
          FROM archive.batches
          JOIN archive.commits c ON c.id = commit_id
          WHERE batches.id = start.batch_id
            AND after_schema IS NOT NULL
            -- As in archive.whole_changes.
            AND (NOT is_baseline OR method NOT LIKE 'replay%' OR ARRAY[c.generation, c.version, 0] = cut)
          -- Fence: the few starts are looked up one by one, where a join might read every batch and commit.
          OFFSET 0
        ) b
      WHERE start.table_id = t.id
      WINDOW kind AS (PARTITION BY generation ORDER BY version, is_baseline)
    ) starts
    WHERE repeats IS NOT TRUE
    ORDER BY generation, version, is_baseline
  LOOP
    -- The last layout's columns, after the renames that no batch recorded.
    renamed := latest;
    is_as_before := s.generation = reached[1] AND coalesce(s.before_schema, s.after_schema) = latest_schema;
    FOR rename IN
      SELECT c.renamed
      FROM archive.commits c
      WHERE c.table_id = t.id
        AND c.renamed IS NOT NULL
        AND ARRAY[c.generation, c.version] > reached
        AND c.generation = s.generation
        AND c.version < s.version + s.is_baseline::integer
      ORDER BY c.version
    LOOP
      is_as_before := false;
      SELECT coalesce(
        jsonb_object_agg(
          key,
          CASE
            WHEN lower(value ->> 'name') = lower(rename[1]) THEN value || jsonb_build_object('name', rename[2])
            ELSE value
          END),
        '{}')
      INTO renamed
      FROM jsonb_each(renamed);
    END LOOP;

    IF s.generation <> reached[1] THEN
      SELECT coalesce(jsonb_object_agg(key, value - 'since'), '{}')
      INTO renamed
      FROM jsonb_each(renamed);
    END IF;

    IF is_as_before THEN
      l.before := latest;
    ELSE
      SELECT i.known, i.columns
      INTO known, l.before
      FROM archive.schemas d,
        archive.identify_columns(d.definition, renamed, NULL, NULL, 0, known) i
      WHERE d.id = coalesce(s.before_schema, s.after_schema);
    END IF;

    l.after := l.before;
    IF s.carry IS NOT NULL OR s.before_schema <> s.after_schema THEN
      SELECT i.known, i.columns
      INTO known, l.after
      FROM archive.schemas d,
        archive.identify_columns(d.definition, l.before, s.carry, s.version, CASE
          -- A column's `carry` is that of its own layout alone.
          WHEN l.before @? '$.*.carry ? (@ != null)' THEN 0
          ELSE archive.unchanged_columns((SELECT definition FROM archive.schemas WHERE id = s.before_schema), d.definition, s.carry)
        END, known) i
      WHERE d.id = s.after_schema;
    END IF;

    l := ROW(
      s.generation,
      s.version,
      CASE WHEN s.is_baseline THEN s.version ELSE s.last END,
      s.is_baseline,
      s.key_columns,
      l.before,
      l.after,
      CASE WHEN is_as_before IS NOT TRUE THEN archive.plan_between(latest, l.before) END,
      s.carry);
    layouts := layouts || l;
    latest := l.after;
    latest_schema := s.after_schema;
    reached := ARRAY[s.generation, s.version];
  END LOOP;

  RETURN layouts;
END $$;
