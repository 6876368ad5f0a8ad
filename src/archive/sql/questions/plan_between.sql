-- The carry plan between two sets of columns, as far as their ids and atomic types tell it. Null if they are alike.
CREATE OR REPLACE FUNCTION archive.plan_between(earlier jsonb, later jsonb)
RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE
AS $$
BEGIN
  RETURN (
    SELECT jsonb_build_object('fields', jsonb_agg(jsonb_build_object(
      'name', value -> 'name',
      'from', was -> 'name',
      'carry', CASE (was ->> 'type') || ' ' || (value ->> 'type')
        WHEN 'float double' THEN '{"convert": "float_to_double"}'::jsonb
        WHEN 'double float' THEN '{"convert": "double_to_float"}'
        WHEN 'date timestamp_ntz' THEN '{"convert": "date_to_ntz"}'
        WHEN 'timestamp_ntz date' THEN '{"convert": "ntz_to_date"}'
      END)))
    FROM jsonb_each(later),
      LATERAL (SELECT earlier -> key) earlier_column(was)
    HAVING count(*) <> (SELECT count(*) FROM jsonb_object_keys(earlier))
      OR bool_or((was -> 'name', was -> 'type') IS DISTINCT FROM (value -> 'name', value -> 'type')));
END $$;
