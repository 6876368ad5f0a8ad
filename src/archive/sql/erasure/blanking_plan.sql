-- Where these paths lie in a value of this type: true for the whole value, null for nowhere. What is masked stays.
CREATE OR REPLACE FUNCTION archive.blanking_plan(type jsonb, path text, paths text[]) RETURNS jsonb LANGUAGE plpgsql IMMUTABLE AS $$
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
