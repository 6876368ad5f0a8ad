-- Null, unlike any marker, is carried through every later schema change as it is, so replay still adds up.
CREATE OR REPLACE FUNCTION archive.blanked(value jsonb, plan jsonb) RETURNS jsonb LANGUAGE plpgsql IMMUTABLE AS $$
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
