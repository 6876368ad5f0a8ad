-- What a subject's columns are called in one version's schema, or null if one is not there.
CREATE OR REPLACE FUNCTION archive.subject_columns(
  of_table integer, columns text[], renames_seen integer, of_generation integer, at_version bigint, schema jsonb
) RETURNS text[] LANGUAGE plpgsql STABLE AS $$
DECLARE
  names text[] := '{}';
  wanted text;
  step record;
BEGIN
  FOREACH wanted IN ARRAY columns LOOP
    FOR step IN
      SELECT renamed[CASE WHEN is_done THEN 1 ELSE 2 END] AS was, renamed[CASE WHEN is_done THEN 2 ELSE 1 END] AS became
      FROM (
        SELECT renamed, row_number() OVER (ORDER BY generation, version) AS place,
          (generation, version) <= (of_generation, at_version) AS is_done
        FROM archive.commits WHERE table_id = of_table AND renamed IS NOT NULL) renames
      WHERE is_done = (place > renames_seen) ORDER BY CASE WHEN is_done THEN place ELSE -place END
    LOOP
      IF lower(wanted) = lower(step.was) THEN wanted := step.became; END IF;
    END LOOP;
    -- RESTORE undoes a rename without a word, so any other name of the column is the second choice.
    names := array_append(names, coalesce(
      (SELECT f ->> 'name' FROM jsonb_array_elements(schema -> 'fields') f WHERE lower(f ->> 'name') = lower(wanted) LIMIT 1),
      (SELECT f ->> 'name' FROM jsonb_array_elements(schema -> 'fields') f
       WHERE lower(f ->> 'name') = ANY (archive.aliases(of_table, wanted)) LIMIT 1)));
  END LOOP;
  RETURN CASE WHEN array_position(names, NULL) IS NULL THEN names END;
END $$;
