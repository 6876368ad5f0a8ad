-- Gives each field of a schema the id that it had in `earlier`: by a carry plan, or else by name. A new column that
-- has the name of a dropped one in `known` goes on with its id, as RESTORE would have it.
CREATE OR REPLACE FUNCTION archive.identify_columns(
  definition jsonb,
  earlier jsonb,
  plan jsonb,
  added_in bigint,
  INOUT known jsonb,
  OUT columns jsonb)
LANGUAGE plpgsql IMMUTABLE
AS $$
DECLARE
  f record;
  id text;
  ids jsonb := (SELECT jsonb_object_agg(lower(value ->> 'name'), key) FROM jsonb_each(earlier));
BEGIN
  columns := '{}';

  -- Those that keep an id come first, so that no new one takes it.
  FOR f IN
    SELECT
      field,
      place,
      step,
      ids ->> lower(CASE WHEN plan IS NULL THEN field ->> 'name' ELSE step ->> 'from' END) AS id
    FROM jsonb_array_elements(definition -> 'fields') WITH ORDINALITY fields(field, place),
      LATERAL (SELECT plan -> 'fields' -> (place::integer - 1)) steps(step)
    ORDER BY 4 NULLS LAST, place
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
