-- Writes an encoded value as the next version's schema would, by a plan from src/model/carry.ts.
-- It never fails on a value of another shape: rows that are already deleted pass through it too, and cancel out.
CREATE OR REPLACE FUNCTION archive.carry(value jsonb, plan jsonb)
RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE
SET extra_float_digits = 1
AS $$
DECLARE
  kind text := jsonb_typeof(value);
  conversion text := plan ->> 'convert';
  number numeric;
BEGIN
  IF plan ? 'fields' AND kind = 'object' THEN
    RETURN (
      SELECT coalesce(
        jsonb_object_agg(
          f ->> 'name',
          CASE
            WHEN f -> 'carry' = 'null' THEN value -> (f ->> 'from')
            ELSE archive.carry(value -> (f ->> 'from'), f -> 'carry')
          END),
        '{}')
      FROM jsonb_array_elements(plan -> 'fields') fields(f));

  ELSIF plan ? 'then' THEN
    RETURN archive.carry(archive.carry(value, plan -> 'first'), plan -> 'then');

  ELSIF plan ? 'elements' AND kind = 'array' THEN
    RETURN (
      SELECT coalesce(jsonb_agg(archive.carry(element, plan -> 'elements') ORDER BY place), '[]')
      FROM jsonb_array_elements(value) WITH ORDINALITY elements(element, place));

  ELSIF plan ? 'keys' AND kind = 'object' THEN
    RETURN (
      SELECT coalesce(
        jsonb_object_agg(
          CASE
            WHEN plan -> 'keys' = 'null' THEN k
            ELSE archive.carry(
              CASE WHEN k ~ '^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d{1,3})?$' THEN k::jsonb ELSE to_jsonb(k) END,
              plan -> 'keys') #>> '{}'
          END,
          archive.carry(v, plan -> 'values')),
        '{}')
      FROM jsonb_each(value) entries(k, v));

  ELSIF kind = 'string' AND conversion = 'date_to_ntz' THEN
    RETURN to_jsonb((value #>> '{}') || 'T00:00:00.000000');

  ELSIF kind = 'string' AND conversion = 'ntz_to_date' THEN
    RETURN to_jsonb(split_part(value #>> '{}', 'T', 1));

  ELSIF kind = 'number' AND plan ? 'scale' THEN
    RETURN to_jsonb(round(value::numeric, (plan ->> 'scale')::integer));

  ELSIF kind = 'number' AND conversion IN ('to_double', 'float_to_double', 'double_to_float') THEN
    number := value::numeric;
    IF conversion <> 'to_double' AND abs(number) BETWEEN 1e-45 AND 3.4028235e38 THEN
      number := CASE conversion
        WHEN 'float_to_double' THEN archive.shortest(number::float4::float8::text::numeric, true)
        ELSE archive.shortest(number::float8::float4::text::numeric, false)
      END;
    END IF;
    RETURN to_jsonb(CASE WHEN scale(number) = 0 THEN round(number, 1) ELSE number END);
  END IF;

  RETURN value;
END $$;
