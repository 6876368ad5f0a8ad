-- What an erasure is, and which stored values it takes. docs/privacy.md and docs/ledger.md describe it.

-- An erasure stays in force, so that no later capture stores what it removed.
CREATE TABLE archive.erasures (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  table_id integer NOT NULL REFERENCES archive.tables,
  -- The columns that identify a subject, or the path of the one column that is erased.
  columns text[] NOT NULL,
  -- How many of the table's renames those names come after.
  renames_seen integer NOT NULL,
  -- Which of a subject's columns had a hash mask.
  hashed boolean[],
  -- One for all of a table's erasures, so that a row is hashed once however many there are.
  salt uuid NOT NULL,
  -- A digest for each way that the subject's values are spelled. Null where a column is erased.
  subjects text[]
);
CREATE INDEX erasures_table ON archive.erasures (table_id);

-- Each change that an erasure altered, with a hash of what it left. A commit's own text is its batch's seq 0.
CREATE TABLE archive.erased (
  erasure_id bigint NOT NULL REFERENCES archive.erasures,
  batch_id bigint NOT NULL,
  seq integer NOT NULL,
  remainder bytea NOT NULL,
  PRIMARY KEY (erasure_id, batch_id, seq)
);
CREATE INDEX erased_change ON archive.erased (batch_id, seq, erasure_id);

CREATE TRIGGER keep BEFORE UPDATE OR DELETE OR TRUNCATE ON archive.erasures EXECUTE FUNCTION archive.refuse_change();
CREATE TRIGGER keep BEFORE UPDATE OR DELETE OR TRUNCATE ON archive.erased EXECUTE FUNCTION archive.refuse_change();

-- The hash of what the latest erasure left of a change, or null if none touched it.
CREATE FUNCTION archive.remainder_of(batch bigint, of_seq integer) RETURNS bytea LANGUAGE sql STABLE
RETURN (SELECT remainder FROM archive.erased WHERE (batch_id, seq) = (batch, of_seq) ORDER BY erasure_id DESC LIMIT 1);

CREATE FUNCTION archive.erasure_digest(e archive.erasures) RETURNS bytea LANGUAGE plpgsql STABLE AS $$
DECLARE
  digest bytea := archive.json_hash(jsonb_build_array(e.id, e.columns, e.renames_seen, e.hashed, e.salt, e.subjects));
  leaves bytea;
BEGIN
  FOR leaves IN
    SELECT string_agg(convert_to(concat(batch_id, ' ', seq, E'\n'), 'UTF8') || remainder, '' ORDER BY place)
    FROM (SELECT *, row_number() OVER (ORDER BY batch_id, seq) - 1 AS place FROM archive.erased WHERE erasure_id = e.id) x
    GROUP BY place / 10000 ORDER BY place / 10000
  LOOP
    digest := sha256(digest || sha256(leaves));
  END LOOP;
  RETURN digest;
END $$;

-- Every name that a column has had, in lower case, by the rule of src/model/masks.ts.
CREATE FUNCTION archive.aliases(of_table integer, path text) RETURNS text[] LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN ARRAY(
    WITH RECURSIVE renames AS (
      SELECT regexp_replace(lower(renamed[side]), '\.(element|key|value)(?=\.)', '', 'g') AS was,
        regexp_replace(lower(renamed[3 - side]), '\.(element|key|value)(?=\.)', '', 'g') AS became
      FROM archive.commits, generate_series(1, 2) side WHERE table_id = of_table AND renamed IS NOT NULL
    ), names(name) AS (
      SELECT lower(path)
      UNION
      SELECT became || substr(name, length(was) + 1) FROM names JOIN renames ON name = was OR starts_with(name, was || '.')
        AND cardinality(string_to_array(became, '.')) <= cardinality(string_to_array(was, '.'))
    )
    SELECT name FROM names);
END $$;

-- What a subject's columns are called in one version's schema, or null if one is not there.
CREATE FUNCTION archive.subject_columns(
  of_table integer, columns text[], renames_seen integer, of_generation integer, at_version bigint, schema jsonb
) RETURNS text[] LANGUAGE plpgsql STABLE AS $$
DECLARE
  names text[] := '{}';
  wanted text;
  step record;
BEGIN
  FOREACH wanted IN ARRAY columns LOOP
    FOR step IN
      SELECT renamed[CASE WHEN is_done THEN 1 ELSE 2 END] AS was, renamed[CASE WHEN is_done THEN 2 ELSE 1 END] AS became
      FROM (
        SELECT renamed, row_number() OVER (ORDER BY generation, version) AS place,
          (generation, version) <= (of_generation, at_version) AS is_done
        FROM archive.commits WHERE table_id = of_table AND renamed IS NOT NULL) renames
      WHERE is_done = (place > renames_seen) ORDER BY CASE WHEN is_done THEN place ELSE -place END
    LOOP
      IF lower(wanted) = lower(step.was) THEN wanted := step.became; END IF;
    END LOOP;
    -- RESTORE undoes a rename without a word, so any other name of the column is the second choice.
    names := array_append(names, coalesce(
      (SELECT f ->> 'name' FROM jsonb_array_elements(schema -> 'fields') f WHERE lower(f ->> 'name') = lower(wanted) LIMIT 1),
      (SELECT f ->> 'name' FROM jsonb_array_elements(schema -> 'fields') f
       WHERE lower(f ->> 'name') = ANY (archive.aliases(of_table, wanted)) LIMIT 1)));
  END LOOP;
  RETURN CASE WHEN array_position(names, NULL) IS NULL THEN names END;
END $$;

-- A value as a person types it, which stays the same when its column is widened. src/rows/unknowable.ts has its twin.
CREATE FUNCTION archive.subject_text(value jsonb) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE jsonb_typeof(value) WHEN 'number' THEN trim_scale(value::numeric)::text
  ELSE replace(value #>> '{}', 'T00:00:00.000000', '') END;

CREATE FUNCTION archive.subject_digest(salt uuid, image jsonb, names text[]) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
  spelled text := salt;
  name text;
BEGIN
  FOREACH name IN ARRAY names LOOP
    spelled := spelled || ',' || coalesce(encode(convert_to(archive.subject_text(image -> name), 'UTF8'), 'hex'), '-');
  END LOOP;
  RETURN encode(sha256(convert_to(spelled, 'UTF8')), 'hex');
END $$;

-- Where these paths lie in a value of this type: true for the whole value, null for nowhere. What is masked stays.
CREATE FUNCTION archive.blanking_plan(type jsonb, path text, paths text[]) RETURNS jsonb LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
  plan jsonb;
BEGIN
  IF path = ANY (paths) THEN
    RETURN CASE WHEN jsonb_path_exists(jsonb_build_object('type', type), 'strict $.** ? (@.type() == "object").keyvalue()
      ? (@.key like_regex "^(type|elementType|keyType|valueType)$" && @.value.type() == "string"
         && !(@.value like_regex "^(struct|array|map|hashed|redacted)$"))') THEN 'true' END;
  END IF;
  plan := jsonb_strip_nulls(CASE type ->> 'type'
    WHEN 'struct' THEN jsonb_build_object('fields', nullif(jsonb_strip_nulls((
      SELECT jsonb_object_agg(f ->> 'name', archive.blanking_plan(f -> 'type', concat_ws('.', path, lower(f ->> 'name')), paths))
      FROM jsonb_array_elements(type -> 'fields') f)), '{}'))
    WHEN 'array' THEN jsonb_build_object('each', archive.blanking_plan(type -> 'elementType', path, paths))
    WHEN 'map' THEN CASE WHEN jsonb_typeof(type -> 'keyType') = 'string' AND type ->> 'keyType' <> 'variant'
      THEN jsonb_build_object('each', archive.blanking_plan(type -> 'valueType', path, paths))
      ELSE jsonb_build_object('each', nullif(jsonb_strip_nulls(jsonb_build_object('fields', jsonb_build_object(
        'key', archive.blanking_plan(type -> 'keyType', path, paths),
        'value', archive.blanking_plan(type -> 'valueType', path, paths)))), '{"fields": {}}')) END
    END);
  RETURN nullif(plan, '{}');
END $$;

-- Null, unlike any marker, is carried through every later schema change as it is, so replay still adds up.
CREATE FUNCTION archive.blanked(value jsonb, plan jsonb) RETURNS jsonb LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
  IF value IS NULL OR plan IS NULL OR value IN ('null', '[]', '{}') AND plan <> 'true' THEN
    RETURN value;
  ELSIF plan = 'true' THEN
    RETURN 'null';
  ELSIF plan ? 'fields' THEN
    RETURN value || (SELECT coalesce(jsonb_object_agg(name, archive.blanked(blanked.value -> name, inner_plan)), '{}')
      FROM jsonb_each(plan -> 'fields') fields(name, inner_plan) WHERE blanked.value ? name);
  ELSIF jsonb_typeof(value) = 'array' THEN
    RETURN (SELECT jsonb_agg(archive.blanked(element, plan -> 'each') ORDER BY place)
      FROM jsonb_array_elements(blanked.value) WITH ORDINALITY elements(element, place));
  END IF;
  RETURN (SELECT jsonb_object_agg(k, archive.blanked(v, plan -> 'each')) FROM jsonb_each(blanked.value) entries(k, v));
END $$;

-- The changes of a batch that an erasure alters, as it leaves them. A subject goes from each side of a change that
-- holds it, so whatever added a row and whatever removed it go together.
CREATE FUNCTION archive.erasure_effect(e archive.erasures, b archive.batches)
RETURNS TABLE (seq integer, key text, before jsonb, after jsonb) LANGUAGE plpgsql STABLE SET jit = off AS $$
DECLARE
  c archive.commits;
  was jsonb := (SELECT definition FROM archive.schemas WHERE id = b.before_schema);
  became jsonb := (SELECT definition FROM archive.schemas WHERE id = b.after_schema);
  old_names text[];
  new_names text[];
BEGIN
  IF e.subjects IS NULL THEN
    old_names := archive.aliases(e.table_id, e.columns[1]);
    was := archive.blanking_plan(was, NULL, old_names);
    became := archive.blanking_plan(became, NULL, old_names);
    IF was IS NULL AND became IS NULL THEN RETURN; END IF;
    RETURN QUERY
    SELECT x.seq, kept.key::text, kept.before, kept.after FROM archive.changes x,
    LATERAL (SELECT archive.blanked(x.key::jsonb, CASE x.op WHEN 'd' THEN was ELSE became END) AS key,
      archive.blanked(x.before, was) AS before, archive.blanked(x.after, became) AS after OFFSET 0) kept
    WHERE (x.batch_id, x.period) = (b.id, b.period)
      AND (kept.key, kept.before, kept.after) IS DISTINCT FROM (x.key::jsonb, x.before, x.after);
    RETURN;
  END IF;

  SELECT * INTO STRICT c FROM archive.commits WHERE id = b.commit_id;
  old_names := archive.subject_columns(e.table_id, e.columns, e.renames_seen, c.generation, c.version - 1, was);
  new_names := archive.subject_columns(e.table_id, e.columns, e.renames_seen, c.generation, c.version, became);
  RETURN QUERY
  SELECT x.seq, CASE WHEN coalesce(kept.before, kept.after) IS NOT NULL THEN x.key END,
    CASE WHEN kept.before IS NOT NULL AND kept.after IS NOT NULL THEN x.before ELSE kept.before END, kept.after
  FROM archive.changes x,
  LATERAL (SELECT CASE WHEN x.partial AND x.after IS NOT NULL THEN x.after || x.before ELSE x.before END AS before OFFSET 0) whole,
  LATERAL (SELECT
    CASE WHEN archive.subject_digest(e.salt, whole.before, old_names) = ANY (e.subjects) THEN NULL ELSE whole.before END AS before,
    CASE WHEN archive.subject_digest(e.salt, x.after, new_names) = ANY (e.subjects) THEN NULL ELSE x.after END AS after
    OFFSET 0) kept
  WHERE (x.batch_id, x.period) = (b.id, b.period)
    AND (kept.before IS NULL, kept.after IS NULL) <> (x.before IS NULL, x.after IS NULL);
END $$;

-- Takes what was erased out of a batch that is copied and not yet recorded. It can't touch a recorded one.
-- Such a batch has no statistics, and a nested loop over it would take quadratic time.
CREATE FUNCTION archive.withhold_erased(b archive.batches) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_nestloop = off SET jit = off AS $$
DECLARE
  e archive.erasures;
BEGIN
  IF EXISTS (SELECT FROM archive.batches WHERE id = b.id) THEN
    RAISE 'archive.changes is append-only: batch % is recorded', b.id USING ERRCODE = 'insufficient_privilege';
  END IF;
  FOR e IN
    SELECT min(id), table_id, columns, renames_seen, NULL::boolean[], salt, array_agg(subject) FILTER (WHERE subject IS NOT NULL)
    FROM archive.erasures LEFT JOIN LATERAL unnest(subjects) subject ON true
    WHERE table_id = (SELECT table_id FROM archive.commits WHERE id = b.commit_id)
    GROUP BY table_id, columns, renames_seen, salt, subjects IS NULL ORDER BY subjects IS NULL
  LOOP
    UPDATE archive.changes x SET (key, before, after) = (kept.key, kept.before, kept.after)
    FROM archive.erasure_effect(e, b) kept WHERE (x.batch_id, x.period, x.seq) = (b.id, b.period, kept.seq);
  END LOOP;
END $$;
