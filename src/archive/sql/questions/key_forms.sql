-- What a wanted row holds under these columns' names and types: one object for each way to read the key.
CREATE OR REPLACE FUNCTION archive.key_forms(wanted jsonb, columns jsonb)
RETURNS jsonb[]
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  k record;
  forms jsonb[] := ARRAY['{}'::jsonb];
BEGIN
  FOR k IN SELECT value, columns -> key AS col FROM jsonb_each(wanted) LOOP
    -- A column that the table does not have yet is null in every row.
    CONTINUE WHEN k.col IS NULL AND k.value -> 'value' = 'null';
    IF k.col IS NULL THEN
      RETURN '{}';
    END IF;

    forms := ARRAY(
      SELECT DISTINCT form || jsonb_build_object(k.col ->> 'name', value)
      FROM unnest(forms) form,
        unnest(
          archive.typed_values(k.value -> 'value', k.col -> 'type', (k.value -> 'was_float')::boolean)
          || ARRAY(SELECT jsonb_array_elements(k.value -> 'digests') WHERE k.col ->> 'type' = 'hashed')
          || ARRAY(
            SELECT to_jsonb(rpad(unpadded, width))
            FROM rtrim(k.value ->> 'value') unpadded,
              CAST(k.value ->> 'char_length' AS integer) width
            WHERE k.col ->> 'type' = 'string'
              AND length(unpadded) <= width)
        ) value);
  END LOOP;

  RETURN forms;
END $$;
