-- A stored value with the parts that a plan names set to null. The plan is `true` for the whole value, or has `fields`
-- of a struct, `each` element of an array or value of a map, or a `key` of maps and variants at any depth.
-- Null, unlike any marker, is carried through every later schema change as it is, so replay still adds up.
CREATE OR REPLACE FUNCTION archive.blanked(value jsonb, plan jsonb) RETURNS jsonb LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
  each_plan jsonb := CASE WHEN plan ? 'key' THEN plan ELSE plan -> 'each' END;
BEGIN
  IF plan = 'true' AND value IS NOT NULL THEN
    RETURN 'null';
  ELSIF plan IS NULL OR value IS NULL OR value IN ('[]', '{}') OR jsonb_typeof(value) NOT IN ('array', 'object') THEN
    RETURN value;
  ELSIF plan ? 'fields' THEN
    RETURN value || (
      SELECT coalesce(jsonb_object_agg(name, archive.blanked(blanked.value -> name, inner_plan)), '{}')
      FROM jsonb_each(plan -> 'fields') fields(name, inner_plan)
      WHERE blanked.value ? name);
  ELSIF jsonb_typeof(value) = 'array' THEN
    RETURN (
      SELECT jsonb_agg(archive.blanked(element, each_plan) ORDER BY place)
      FROM jsonb_array_elements(blanked.value) WITH ORDINALITY elements(element, place));
  END IF;
  RETURN (
    SELECT jsonb_object_agg(
      k, CASE WHEN lower(k) = lower(plan ->> 'key') THEN 'null' ELSE archive.blanked(v, each_plan) END)
    FROM jsonb_each(blanked.value) entries(k, v));
END $$;
