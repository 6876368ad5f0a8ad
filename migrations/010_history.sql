-- Finding one row's changes by the values of some of its columns.

-- The encoded values of a type that a given value can mean. Text is read as a person would type it.
CREATE FUNCTION archive.typed_values(given jsonb, type jsonb, was_float boolean) RETURNS jsonb[]
LANGUAGE plpgsql STABLE SET TimeZone = 'UTC' SET DateStyle = 'ISO, YMD' SET extra_float_digits = 1 AS $$
DECLARE
  kind text := coalesce(type ->> 'type', type #>> '{}');
  typed text := trim(given #>> '{}');
  single jsonb;
BEGIN
  IF given = 'null' OR kind = 'string' AND given ? '$base64' AND jsonb_typeof(given) = 'object' THEN
    RETURN ARRAY[given];
  ELSIF kind = 'string' THEN
    RETURN ARRAY[to_jsonb(given #>> '{}')];
  ELSIF kind IN ('float', 'double') AND typed ~* '^[+-]?(nan|inf)' THEN
    RETURN ARRAY[to_jsonb(typed::float8::text)];
  ELSIF kind = 'float' OR kind = 'double' AND was_float AND abs(typed::numeric) BETWEEN 1e-45 AND 3.4e38 THEN
    single := to_jsonb(archive.shortest(typed::float4::text::numeric, false));
    IF kind = 'float' THEN RETURN ARRAY[single]; END IF;
    -- The float 3.4 became 3.4000000953674316 when its column was widened.
    IF single = to_jsonb(typed::numeric) THEN RETURN ARRAY[single, archive.carry(single, '{"convert": "float_to_double"}')]; END IF;
  END IF;
  IF kind = 'double' THEN
    RETURN ARRAY[to_jsonb(archive.shortest(typed::float8::text::numeric, true))];
  ELSIF kind IN ('byte', 'short', 'integer', 'long') OR kind LIKE 'decimal%' THEN
    RETURN CASE WHEN typed ~ '^[+-]?[\d.]' THEN ARRAY[to_jsonb(typed::numeric)] ELSE '{}' END;
  ELSIF kind = 'boolean' THEN
    RETURN ARRAY[to_jsonb(typed::boolean)];
  ELSIF kind IN ('date', 'timestamp', 'timestamp_ntz') THEN
    IF typed ~ '^([+-]\d{4,}|0000)-\d\d-\d\d' THEN RETURN ARRAY[to_jsonb(typed)]; END IF;
    IF typed !~ '^\d{4}[-/]' OR kind = 'date' AND typed::timestamp <> typed::date THEN RETURN '{}'; END IF;
    RETURN ARRAY[to_jsonb(CASE kind WHEN 'date' THEN typed::date::text WHEN 'timestamp' THEN archive.utc_text(typed::timestamptz)
      ELSE to_char(typed::timestamp, 'YYYY-MM-DD"T"HH24:MI:SS.US') END)];
  ELSIF kind = 'binary' THEN
    RETURN ARRAY[to_jsonb(replace(encode(decode(typed, 'base64'), 'base64'), E'\n', ''))];
  ELSIF kind = 'hashed' THEN
    RETURN CASE WHEN typed ~* '^[0-9a-f]{64}$' THEN ARRAY[to_jsonb(lower(typed))] ELSE '{}' END;
  ELSIF kind = 'redacted' THEN
    RETURN '{}';
  END IF;
  RETURN ARRAY[given] || CASE WHEN jsonb_typeof(given) = 'string' THEN ARRAY[typed::jsonb] END;
EXCEPTION WHEN data_exception THEN
  RETURN CASE WHEN kind = 'variant' THEN ARRAY[given] ELSE '{}' END;
END $$;

-- A caller's key, as {column id: {"value", "digests", "was_float"}}. It refuses one that would miss changes unseen.
CREATE FUNCTION archive.resolve_key(t archive.tables, layouts archive.layout[], given jsonb, digests jsonb) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
  k record;
  id text;
  types jsonb[];
  wanted jsonb := '{}';
BEGIN
  IF jsonb_typeof(given) IS DISTINCT FROM 'object' OR given = '{}' THEN
    RAISE 'The key must be a JSON object of columns and values, such as {"id": 7}.' USING ERRCODE = 'DA400';
  END IF;
  FOR k IN SELECT * FROM jsonb_each(given) LOOP
    id := archive.column_id(layouts, k.key);
    IF id IS NULL THEN
      RAISE '% has no archived column %. audit.columns lists them.', t.name, to_json(k.key) USING ERRCODE = 'DA400';
    ELSIF wanted ? id THEN
      RAISE 'The key names the column % twice. Give it one value.', to_json(k.key) USING ERRCODE = 'DA400';
    END IF;
    types := ARRAY(SELECT DISTINCT side -> id -> 'type' FROM unnest(layouts) l, unnest(ARRAY[l.before, l.after]) side WHERE side ? id);
    IF types = ARRAY['"redacted"'::jsonb] THEN
      RAISE 'The column % is redacted, so no row can be found by it. Use another column.', to_json(k.key) USING ERRCODE = 'DA400';
    ELSIF digests -> k.key IS NOT NULL THEN
      NULL;
    ELSIF EXISTS (SELECT FROM unnest(types) type WHERE jsonb_path_exists(type, '$.** ? (@.type == "hashed" || @.elementType == "hashed" || @.valueType == "hashed")') OR type = '"hashed"')
      AND k.value <> 'null' AND k.value::text !~* '[0-9a-f]{64}' THEN
      RAISE 'The column % is stored as a keyed hash. Give the hash, or use "delta-audit history" with DELTA_AUDIT_MASK_KEY.',
        to_json(k.key) USING ERRCODE = 'DA400';
    ELSIF NOT EXISTS (SELECT FROM unnest(types) type WHERE archive.typed_values(k.value, type, false) <> '{}') THEN
      RAISE 'The value for % is not of its type, %. Write it as docs/sql.md encodes that type.', to_json(k.key),
        (SELECT string_agg(coalesce(type ->> 'type', type #>> '{}'), ' or ') FROM unnest(types) type) USING ERRCODE = 'DA400';
    END IF;
    wanted := wanted || jsonb_build_object(id, jsonb_build_object(
      'value', k.value, 'digests', coalesce(digests -> k.key, '[]'), 'was_float', '"float"' = ANY (types)));
  END LOOP;
  RETURN wanted;
END $$;

-- What a wanted row holds under these columns' names and types: one object for each way to read the key.
CREATE FUNCTION archive.key_forms(wanted jsonb, columns jsonb) RETURNS jsonb[] LANGUAGE plpgsql STABLE AS $$
DECLARE
  k record;
  forms jsonb[] := ARRAY['{}'::jsonb];
BEGIN
  FOR k IN SELECT value, columns -> key AS col FROM jsonb_each(wanted) LOOP
    -- A column that the table does not have yet is null in every row.
    CONTINUE WHEN k.col IS NULL AND k.value -> 'value' = 'null';
    IF k.col IS NULL THEN RETURN '{}'; END IF;
    forms := ARRAY(
      SELECT DISTINCT form || jsonb_build_object(k.col ->> 'name', value) FROM unnest(forms) form,
        unnest(archive.typed_values(k.value -> 'value', k.col -> 'type', (k.value -> 'was_float')::boolean)
          || ARRAY(SELECT jsonb_array_elements(k.value -> 'digests') WHERE k.col ->> 'type' = 'hashed')) value);
  END LOOP;
  RETURN forms;
END $$;

-- Containment alone would take [1] for [1, 2], so what passes it is compared in full.
CREATE FUNCTION archive.has_form(stored jsonb, forms jsonb[]) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
  form jsonb;
BEGIN
  FOREACH form IN ARRAY forms LOOP
    IF stored @> form AND stored || form = stored THEN RETURN true; END IF;
  END LOOP;
  RETURN false;
END $$;

CREATE TYPE archive.found_change AS (
  layout integer, version bigint, seq bigint, batch_id bigint, batch_seq integer, period smallint, op "char",
  before jsonb, after jsonb, changed_columns jsonb, was_wanted boolean, is_wanted boolean
);

-- The changes whose old or new row has the wanted values, in no order. Versions whose stored key is among the wanted
-- columns are found through the index; the others are read through.
CREATE FUNCTION archive.find_changes(t archive.tables, layouts archive.layout[], wanted jsonb)
RETURNS SETOF archive.found_change
LANGUAGE plpgsql STABLE SET jit = off SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  l archive.layout;
  befores jsonb[];
  afters jsonb[];
  key_ids text[];
  slots integer[];
BEGIN
  FOR place IN 1 .. cardinality(layouts) LOOP
    l := layouts[place];
    afters := archive.key_forms(wanted, l.after);
    befores := CASE WHEN l.before = l.after THEN afters ELSE archive.key_forms(wanted, l.before) END;
    CONTINUE WHEN befores = '{}' AND afters = '{}';
    key_ids := ARRAY(SELECT key FROM jsonb_each(l.after) WHERE value ->> 'name' = ANY (l.key_columns));
    IF key_ids <> '{}' AND wanted ?& key_ids AND l.before ?& key_ids THEN
      slots := ARRAY(
        SELECT DISTINCT slot FROM (VALUES (l.before, befores), (l.after, afters)) sides(columns, forms), unnest(forms) form,
          LATERAL (SELECT jsonb_object_agg(name, form -> name) AS key
            FROM unnest(key_ids) id, LATERAL (SELECT columns -> id ->> 'name') names(name)) stored,
          LATERAL (VALUES (jsonb_hash(key)), (archive.key_number(key))) both_ways(slot));
      RETURN QUERY
      SELECT * FROM (
        SELECT place, b.version, b.seq_offset + x.seq, x.batch_id, x.seq, x.period, x.op, old, x.after, x.changed_columns::jsonb,
          archive.has_form(old, befores) AS was_wanted, archive.has_form(x.after, afters) AS is_wanted
        FROM (
          SELECT * FROM archive.changes
          WHERE table_id = t.id AND coalesce(key_number, jsonb_hash(key::jsonb)) = ANY (slots)
            AND key IS NOT NULL OFFSET 0) x,
          LATERAL (
            SELECT c.*, seq_offset, is_baseline FROM archive.batches JOIN archive.commits c ON c.id = commit_id
            WHERE batches.id = x.batch_id OFFSET 0) b,
          LATERAL (SELECT CASE WHEN x.partial AND x.after IS NOT NULL THEN x.after || x.before ELSE x.before END) whole(old)
        WHERE (b.table_id, b.generation, b.is_baseline) = (t.id, l.generation, l.is_baseline)
          AND b.version BETWEEN l.first_version AND l.last_version
      ) changes WHERE was_wanted OR is_wanted;
    ELSE
      RETURN QUERY
      SELECT * FROM (
        SELECT place, c.version, b.seq_offset + x.seq, x.batch_id, x.seq, x.period, x.op, old, x.after, x.changed_columns::jsonb,
          archive.has_form(old, befores) AS was_wanted, archive.has_form(x.after, afters) AS is_wanted
        FROM archive.commits c JOIN archive.batches b ON b.commit_id = c.id AND b.is_baseline = l.is_baseline,
          LATERAL (
            SELECT *, CASE WHEN partial AND after IS NOT NULL THEN after || before ELSE before END AS old FROM archive.changes
            WHERE (batch_id, period) = (b.id, b.period)
              AND (after @> ANY (afters) OR CASE WHEN partial AND after IS NOT NULL THEN after || before ELSE before END @> ANY (befores)) OFFSET 0) x
        WHERE (c.table_id, c.generation) = (t.id, l.generation) AND c.version BETWEEN l.first_version AND l.last_version
      ) changes WHERE was_wanted OR is_wanted;
    END IF;
  END LOOP;
END $$;

-- `digests` maps a hashed column's name to a list of hashes, for a column that is hashed in only some versions.
CREATE FUNCTION audit.row_history(name text, key jsonb, digests jsonb DEFAULT NULL) RETURNS SETOF audit.changes
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  t archive.tables := archive.readable_table(name);
  layouts archive.layout[] := archive.layouts(t);
BEGIN
  RETURN QUERY
  SELECT t.name, c.generation, f.version, f.seq,
    CASE f.op WHEN 'i' THEN 'insert' WHEN 'u' THEN 'update' WHEN 'd' THEN 'delete' WHEN 's' THEN 'snapshot' END,
    x.key::jsonb, f.before, f.after,
    CASE WHEN f.changed_columns IS NOT NULL THEN ARRAY(SELECT jsonb_array_elements_text(f.changed_columns)) END,
    CASE x.paired_by WHEN 'k' THEN 'key' WHEN 'r' THEN 'row_id' WHEN 'i' THEN 'inferred' END,
    c.committed_at, c.user_name, c.operation
  FROM archive.find_changes(t, layouts, archive.resolve_key(t, layouts, row_history.key, digests)) f,
    LATERAL (SELECT * FROM archive.changes WHERE (batch_id, seq, period) = (f.batch_id, f.batch_seq, f.period) OFFSET 0) x,
    LATERAL (SELECT commits.* FROM archive.batches JOIN archive.commits ON commits.id = commit_id
      WHERE batches.id = f.batch_id OFFSET 0) c
  ORDER BY c.generation, f.version, f.seq;
  IF EXISTS (SELECT FROM archive.commits WHERE table_id = t.id AND status = 'gap')
    OR EXISTS (SELECT FROM archive.commits WHERE table_id = t.id AND status = 'pending') THEN
    RAISE WARNING '% has gaps or pending versions, which may hold changes of this row. audit.missing lists them.', t.name;
  END IF;
END $$;
