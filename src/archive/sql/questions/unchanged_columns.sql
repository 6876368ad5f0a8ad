-- How many columns the earlier schema has, if a plan does nothing but add others after them. Otherwise 0.
CREATE OR REPLACE FUNCTION archive.unchanged_columns(earlier jsonb, later jsonb, plan jsonb) RETURNS integer
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
  count integer := jsonb_array_length(earlier -> 'fields');
  bounds jsonb := jsonb_build_object('n', count);
BEGIN
  RETURN CASE
    WHEN count > 0 AND plan IS NOT NULL
      AND jsonb_path_query_array(later, '$.fields[0 to $n - 1]', bounds) = earlier -> 'fields'
      AND NOT jsonb_path_exists(plan, '$.fields[0 to $n - 1] ? (@.carry != null || !(@.from == @.name))', bounds)
      AND NOT jsonb_path_exists(plan, '$.fields[$n to last] ? (@.from != null)', bounds)
    THEN count ELSE 0 END;
END $$;
