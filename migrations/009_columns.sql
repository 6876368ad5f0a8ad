-- Which column is which from one version to the next, for every question that follows a column.

-- The batches whose schema or key may differ from the version before. It spares a look-up from reading every commit.
CREATE TABLE archive.layout_starts (
  table_id integer NOT NULL,
  batch_id bigint NOT NULL,
  PRIMARY KEY (table_id, batch_id)
);
CREATE TRIGGER keep BEFORE UPDATE OR DELETE OR TRUNCATE ON archive.layout_starts EXECUTE FUNCTION archive.refuse_change();

-- A version that is captured ahead of its predecessor counts as a start too, which does no harm.
CREATE FUNCTION archive.note_layout_start() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c record;
  earlier bigint;
BEGIN
  -- One look-up at a time: as a join, planned before a backlog has statistics, it reads all the table's commits.
  SELECT table_id, generation, version INTO c FROM archive.commits WHERE id = NEW.commit_id;
  SELECT id INTO earlier FROM archive.commits WHERE (table_id, generation, version) = (c.table_id, c.generation, c.version - 1);
  IF NEW.is_baseline OR NEW.carry IS NOT NULL OR NOT EXISTS (
    SELECT FROM archive.batches b WHERE b.id = earlier AND b.carry IS NULL
      AND (b.before_schema, b.after_schema, b.key_columns) IS NOT DISTINCT FROM (NEW.before_schema, NEW.after_schema, NEW.key_columns)
  ) THEN
    INSERT INTO archive.layout_starts VALUES (c.table_id, NEW.id) ON CONFLICT DO NOTHING;
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER layout AFTER INSERT ON archive.batches FOR EACH ROW EXECUTE FUNCTION archive.note_layout_start();

-- A run of versions that are stored alike, or one baseline. `before` and `after` map a column's id to its name, type
-- and place, the version that added it (`since`), and how this version changed its values' form (`carry`).
CREATE TYPE archive.layout AS (
  generation integer, first_version bigint, last_version bigint, is_baseline boolean, key_columns text[],
  before jsonb, after jsonb,
  -- Plans for archive.carry: from the previous layout's `after` to `before`, and from `before` to `after`.
  seam jsonb, carry jsonb
);

-- Gives each field of a schema the id that it had in `earlier`: by a carry plan, or else by name. A new column that
-- has the name of a dropped one in `known` goes on with its id, as RESTORE would have it.
CREATE FUNCTION archive.identify_columns(definition jsonb, earlier jsonb, plan jsonb, added_in bigint,
  INOUT known jsonb, OUT columns jsonb) LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
  f record;
  id text;
  ids jsonb := (SELECT jsonb_object_agg(lower(value ->> 'name'), key) FROM jsonb_each(earlier));
BEGIN
  columns := '{}';
  FOR f IN
    SELECT field, place, step, ids ->> lower(CASE WHEN plan IS NULL THEN field ->> 'name' ELSE step ->> 'from' END) AS id
    FROM jsonb_array_elements(definition -> 'fields') WITH ORDINALITY fields(field, place),
      LATERAL (SELECT plan -> 'fields' -> (place::integer - 1)) steps(step)
    ORDER BY 4 NULLS LAST, place
  LOOP
    id := coalesce(f.id,
      (SELECT min(place)::text FROM jsonb_array_elements(known) WITH ORDINALITY ever(names, place)
       WHERE names ? lower(f.field ->> 'name') AND NOT columns ? place::text),
      (jsonb_array_length(known) + 1)::text);
    IF (known -> (id::integer - 1) ? lower(f.field ->> 'name')) IS NOT TRUE THEN
      known := jsonb_set(known, ARRAY[(id::integer - 1)::text],
        coalesce(known -> (id::integer - 1), '[]') || to_jsonb(lower(f.field ->> 'name')));
    END IF;
    columns := columns || jsonb_build_object(id, f.field || jsonb_build_object('place', f.place, 'carry', f.step -> 'carry',
      'since', CASE WHEN f.id IS NULL THEN to_jsonb(added_in) ELSE earlier -> id -> 'since' END));
  END LOOP;
END $$;

-- The carry plan between two sets of columns, as far as their ids and atomic types tell it. Null if they are alike.
CREATE FUNCTION archive.plan_between(earlier jsonb, later jsonb) RETURNS jsonb LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
  RETURN (
    SELECT jsonb_build_object('fields', jsonb_agg(jsonb_build_object('name', value -> 'name', 'from', was -> 'name',
      'carry', CASE (was ->> 'type') || ' ' || (value ->> 'type')
        WHEN 'float double' THEN '{"convert": "float_to_double"}'::jsonb
        WHEN 'double float' THEN '{"convert": "double_to_float"}'
        WHEN 'date timestamp_ntz' THEN '{"convert": "date_to_ntz"}'
        WHEN 'timestamp_ntz date' THEN '{"convert": "ntz_to_date"}' END)))
    FROM jsonb_each(later), LATERAL (SELECT earlier -> key) earlier_column(was)
    HAVING count(*) <> (SELECT count(*) FROM jsonb_object_keys(earlier))
      OR bool_or((was -> 'name', was -> 'type') IS DISTINCT FROM (value -> 'name', value -> 'type')));
END $$;

-- A table's layouts, oldest first. Generations, and the two sides of a gap, are joined by name and by known renames.
CREATE FUNCTION archive.layouts(t archive.tables) RETURNS archive.layout[] LANGUAGE plpgsql STABLE AS $$
DECLARE
  layouts archive.layout[] := '{}';
  l archive.layout;
  s record;
  rename text[];
  renamed jsonb;
  known jsonb := '[]';
  reached bigint[] := '{0, 0}';
  latest jsonb := '{}';
BEGIN
  FOR s IN
    SELECT *, lead(version - 1, 1, 9007199254740991) OVER (PARTITION BY generation, is_baseline ORDER BY version) AS last
    FROM (
      SELECT b.*, b.carry IS NULL AND lag(b.carry) OVER kind IS NULL AND NOT is_baseline
        AND (before_schema, after_schema, key_columns) = (lag(before_schema) OVER kind, lag(after_schema) OVER kind,
          lag(key_columns) OVER kind) AS repeats
      FROM archive.layout_starts start, LATERAL (
        SELECT c.generation, c.version, is_baseline, before_schema, after_schema, key_columns, carry
        FROM archive.batches JOIN archive.commits c ON c.id = commit_id
        WHERE batches.id = start.batch_id AND after_schema IS NOT NULL OFFSET 0) b
      WHERE start.table_id = t.id WINDOW kind AS (PARTITION BY generation ORDER BY version, is_baseline)
    ) starts WHERE repeats IS NOT TRUE ORDER BY generation, version, is_baseline
  LOOP
    renamed := latest;
    FOR rename IN
      SELECT c.renamed FROM archive.commits c
      WHERE c.table_id = t.id AND c.renamed IS NOT NULL AND ARRAY[c.generation, c.version] > reached
        AND c.generation = s.generation AND c.version < s.version + s.is_baseline::integer ORDER BY c.version
    LOOP
      SELECT coalesce(jsonb_object_agg(key, CASE WHEN lower(value ->> 'name') = lower(rename[1])
        THEN value || jsonb_build_object('name', rename[2]) ELSE value END), '{}') INTO renamed FROM jsonb_each(renamed);
    END LOOP;
    IF s.generation <> reached[1] THEN
      SELECT coalesce(jsonb_object_agg(key, value - 'since'), '{}') INTO renamed FROM jsonb_each(renamed);
    END IF;
    SELECT i.known, i.columns INTO known, l.before FROM archive.schemas d,
      archive.identify_columns(d.definition, renamed, NULL, NULL, known) i WHERE d.id = coalesce(s.before_schema, s.after_schema);
    l.after := l.before;
    IF s.carry IS NOT NULL OR s.before_schema <> s.after_schema THEN
      SELECT i.known, i.columns INTO known, l.after FROM archive.schemas d,
        archive.identify_columns(d.definition, l.before, s.carry, s.version, known) i WHERE d.id = s.after_schema;
    END IF;
    l := ROW(s.generation, s.version, CASE WHEN s.is_baseline THEN s.version ELSE s.last END, s.is_baseline, s.key_columns,
      l.before, l.after, archive.plan_between(latest, l.before), s.carry);
    layouts := layouts || l;
    latest := l.after;
    reached := ARRAY[s.generation, s.version];
  END LOOP;
  RETURN layouts;
END $$;

-- The place in `layouts` of the one that holds the table's columns after a version.
CREATE FUNCTION archive.layout_at(layouts archive.layout[], of_generation integer, at_version bigint) RETURNS integer
LANGUAGE sql IMMUTABLE RETURN (
  SELECT max(ordinality)::integer FROM unnest(layouts) WITH ORDINALITY
  WHERE generation = of_generation AND first_version <= at_version);

-- The id of the column that had this name last.
CREATE FUNCTION archive.column_id(layouts archive.layout[], wanted text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
  RETURN (
    SELECT c.key FROM unnest(layouts) WITH ORDINALITY l, LATERAL (VALUES (l.before, 0), (l.after, 1)) sides(columns, side),
      jsonb_each(columns) c
    WHERE lower(c.value ->> 'name') = lower(wanted) ORDER BY l.ordinality DESC, side DESC LIMIT 1);
END $$;

-- Each column in each run of versions. `column_id` stays the same through renames.
CREATE FUNCTION audit.columns(name text) RETURNS TABLE (
  column_id integer, generation integer, first_version bigint, last_version bigint, place integer, column_name text,
  type jsonb, former_name text, former_type jsonb, is_key boolean, is_baseline boolean, hashed_type jsonb)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  t archive.tables := archive.readable_table(name);
  layouts archive.layout[] := archive.layouts(t);
BEGIN
  RETURN QUERY
  WITH source AS MATERIALIZED (
    SELECT DISTINCT ON (1) archive.column_id(layouts, f ->> 'name') AS id, f -> 'type' AS type
    FROM jsonb_array_elements(t.description -> 'schema' -> 'fields') f WHERE layouts::text LIKE '%hashed%')
  SELECT id::integer, l.generation, l.first_version, nullif(l.last_version, 9007199254740991), (a.value ->> 'place')::integer,
    a.value ->> 'name', a.value -> 'type', b.value ->> 'name', b.value -> 'type',
    coalesce(a.value ->> 'name' = ANY (l.key_columns), false), l.is_baseline,
    (SELECT source.type FROM source WHERE source.id = sides.id AND '"hashed"' IN (a.value -> 'type', b.value -> 'type'))
  FROM unnest(layouts) WITH ORDINALITY l, LATERAL (SELECT jsonb_object_keys(l.before || l.after)) sides(id),
    LATERAL (SELECT l.after -> id) a(value), LATERAL (SELECT l.before -> id) b(value)
  ORDER BY l.ordinality, 5;
END $$;

-- The runs of versions whose changes the archive lacks, in whole or in part.
CREATE FUNCTION audit.missing(name text)
RETURNS TABLE (generation integer, first_version bigint, last_version bigint, reason text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_column
DECLARE
  t archive.tables := archive.readable_table(missing.name);
BEGIN
  RETURN QUERY
  SELECT generation, min(version), max(version), why FROM (
    SELECT generation, version, why, version - row_number() OVER (PARTITION BY generation, why ORDER BY version) AS run
    FROM archive.commits c LEFT JOIN archive.batches b ON b.id = c.id,
      LATERAL (SELECT CASE c.status WHEN 'captured' THEN 'not_stored' ELSE coalesce(c.gap_reason, c.status) END) reasons(why)
    WHERE c.table_id = t.id AND b.is_complete IS NOT TRUE) versions
  GROUP BY generation, why, run
  UNION ALL
  SELECT generation, 0, first_version - 1, 'before_archive' FROM archive.generations WHERE table_id = t.id AND first_version > 0
  ORDER BY 1, 2;
END $$;

-- Lets a reader's command see that it has the wrong DELTA_AUDIT_MASK_KEY, where it would otherwise find nothing.
CREATE FUNCTION audit.mask_key_check(name text) RETURNS text
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN (archive.readable_table(name)).mask_key_check;
