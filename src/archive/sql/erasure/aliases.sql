-- Every name that a column has had, in lower case, by the rule of src/model/masks.ts.
CREATE OR REPLACE FUNCTION archive.aliases(of_table integer, path text) RETURNS text[] LANGUAGE plpgsql STABLE AS $$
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
