-- Each column in each run of versions. `column_id` stays the same through renames.
CREATE OR REPLACE FUNCTION audit.columns(name text)
RETURNS TABLE (
  column_id integer,
  generation integer,
  first_version bigint,
  last_version bigint,
  place integer,
  column_name text,
  type jsonb,
  former_name text,
  former_type jsonb,
  is_key boolean,
  is_baseline boolean,
  hashed_type jsonb)
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  t archive.tables := archive.readable_table(name);
  layouts archive.layout[] := archive.layouts(t);
BEGIN
  RETURN QUERY
  -- Fence: inlined, the source's columns would be identified again for every row of the answer.
  WITH source AS MATERIALIZED (
    SELECT DISTINCT ON (1)
      archive.column_id(layouts, f ->> 'name') AS id,
      CASE WHEN f ->> 'declaredType' LIKE 'char(%' THEN f -> 'declaredType' ELSE f -> 'type' END AS type
    FROM jsonb_array_elements(t.description -> 'schema' -> 'fields') f
    WHERE layouts::text LIKE '%hashed%'
  )
  SELECT
    id::integer,
    l.generation,
    l.first_version,
    nullif(l.last_version, 9007199254740991),
    (a.value ->> 'place')::integer,
    a.value ->> 'name',
    a.value -> 'type',
    b.value ->> 'name',
    b.value -> 'type',
    coalesce(a.value ->> 'name' = ANY (l.key_columns), false),
    l.is_baseline,
    (SELECT source.type
     FROM source
     WHERE source.id = sides.id
       AND '"hashed"' IN (a.value -> 'type', b.value -> 'type'))
  FROM unnest(layouts) WITH ORDINALITY l,
    LATERAL (SELECT jsonb_object_keys(l.before || l.after)) sides(id),
    LATERAL (SELECT l.after -> id) a(value),
    LATERAL (SELECT l.before -> id) b(value)
  ORDER BY l.ordinality, 5;
END $$;
