-- Gives each field of a schema the id that it had in `earlier`: by a carry plan, or else by name. A new column that
-- has the name of a dropped one in `known` goes on with its id, as RESTORE would have it. Where columns were only
-- added at the end, `unchanged` is how many there were.
CREATE OR REPLACE FUNCTION archive.identify_columns(
  definition jsonb,
  earlier jsonb,
  plan jsonb,
  added_in bigint,
  unchanged integer,
  INOUT known jsonb,
  OUT columns jsonb)
LANGUAGE plpgsql IMMUTABLE
AS $$
DECLARE
  f record;
  id text;
  ids jsonb := (SELECT jsonb_object_agg(lower(value ->> 'name'), key) FROM jsonb_each(earlier) WHERE unchanged = 0);
  others jsonb;
BEGIN
  -- Most keep their id and their name, and take no look at the others.
  SELECT
    coalesce(
      jsonb_object_agg(
        kept, field || jsonb_build_object('place', place, 'carry', step -> 'carry', 'since', earlier -> kept -> 'since'))
      FILTER (WHERE kept IS NOT NULL),
      CASE unchanged WHEN 0 THEN '{}' ELSE earlier END),
    jsonb_agg(jsonb_build_object('field', field, 'place', place, 'step', step, 'id', kept))
      FILTER (WHERE (known -> (kept::integer - 1) ? lower(field ->> 'name')) IS NOT TRUE)
  INTO columns, others
  FROM ROWS FROM (jsonb_array_elements(definition -> 'fields'), jsonb_array_elements(plan -> 'fields'))
      WITH ORDINALITY fields(field, step, place),
    LATERAL (SELECT ids ->> lower(CASE WHEN plan IS NULL THEN field ->> 'name' ELSE step ->> 'from' END) OFFSET 0) earlier_id(kept)
  WHERE field IS NOT NULL AND place > unchanged;

  FOR f IN
    SELECT * FROM jsonb_to_recordset(others) o(field jsonb, place integer, step jsonb, id text) ORDER BY o.id NULLS LAST, o.place
  LOOP
    id := coalesce(
      f.id,
      (SELECT min(place)::text
       FROM jsonb_array_elements(known) WITH ORDINALITY ever(names, place)
       WHERE names ? lower(f.field ->> 'name')
         AND NOT columns ? place::text),
      (jsonb_array_length(known) + 1)::text);

    IF (known -> (id::integer - 1) ? lower(f.field ->> 'name')) IS NOT TRUE THEN
      known := jsonb_set(
        known,
        ARRAY[(id::integer - 1)::text],
        coalesce(known -> (id::integer - 1), '[]') || to_jsonb(lower(f.field ->> 'name')));
    END IF;

    columns := columns || jsonb_build_object(id, f.field || jsonb_build_object(
      'place', f.place,
      'carry', f.step -> 'carry',
      'since', CASE WHEN f.id IS NULL THEN to_jsonb(added_in) ELSE earlier -> id -> 'since' END));
  END LOOP;
END $$;
