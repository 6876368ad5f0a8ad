-- A caller's key, as {column id: {"value", "digests", "was_float", "char_length"}}. It refuses one that would miss
-- changes unseen.
CREATE OR REPLACE FUNCTION archive.resolve_key(t archive.tables, layouts archive.layout[], given jsonb, digests jsonb)
RETURNS jsonb
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  k record;
  id text;
  types jsonb[];
  width integer;
  wanted jsonb := '{}';
BEGIN
  IF jsonb_typeof(given) IS DISTINCT FROM 'object' OR given = '{}' THEN
    RAISE 'The key must be a JSON object of columns and values, such as {"id": 7}.'
      USING ERRCODE = 'DA400';
  END IF;

  FOR k IN SELECT * FROM jsonb_each(given) LOOP
    id := archive.column_id(layouts, k.key);
    IF id IS NULL THEN
      RAISE '% has no archived column %. audit.columns lists them.', t.name, to_json(k.key)
        USING ERRCODE = 'DA400';
    ELSIF wanted ? id THEN
      RAISE 'The key names the column % twice. Give it one value.', to_json(k.key)
        USING ERRCODE = 'DA400';
    END IF;

    types := ARRAY(
      SELECT DISTINCT side -> id -> 'type'
      FROM unnest(layouts) l,
        unnest(ARRAY[l.before, l.after]) side
      WHERE side ? id);

    IF types = ARRAY['"redacted"'::jsonb] THEN
      RAISE 'The column % is redacted, so no row can be found by it. Use another column.', to_json(k.key)
        USING ERRCODE = 'DA400';

    ELSIF digests -> k.key IS NOT NULL THEN
      NULL;

    ELSIF EXISTS (
        SELECT
        FROM unnest(types) type
        WHERE jsonb_path_exists(
            type, '$.** ? (@.type == "hashed" || @.elementType == "hashed" || @.valueType == "hashed")')
          OR type = '"hashed"')
      AND k.value <> 'null'
      AND k.value::text !~* '[0-9a-f]{64}'
    THEN
      RAISE 'The column % is stored as a keyed hash. '
        'Give the hash, or use "delta-audit history" with DELTA_AUDIT_MASK_KEY.', to_json(k.key)
        USING ERRCODE = 'DA400';

    ELSIF NOT EXISTS (SELECT FROM unnest(types) type WHERE archive.typed_values(k.value, type, false) <> '{}') THEN
      RAISE 'The value for % is not of its type, %. Write it as docs/sql.md encodes that type.',
        to_json(k.key),
        (SELECT string_agg(coalesce(type ->> 'type', type #>> '{}'), ' or ') FROM unnest(types) type)
        USING ERRCODE = 'DA400';
    END IF;

    -- Layouts know a CHAR(n) only as a string.
    SELECT substring(f ->> 'declaredType' FROM '^char\((\d+)\)$')::integer
    INTO width
    FROM jsonb_path_query(t.description, '$.schema.fields[*] ? (@.declaredType starts with "char(")') f
    WHERE archive.column_id(layouts, f ->> 'name') = id;

    wanted := wanted || jsonb_build_object(id, jsonb_build_object(
      'value', k.value,
      'digests', coalesce(digests -> k.key, '[]'),
      'was_float', '"float"' = ANY (types),
      'char_length', width));
  END LOOP;

  RETURN wanted;
END $$;
