-- For each schema change after one version and up to another, in order: all that happens to a row from there on.
CREATE OR REPLACE FUNCTION archive.carry_runs(of_table integer, of_generation integer, after_version bigint, up_to bigint)
RETURNS archive.carry_run[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
  step record;
  onward jsonb;
  runs archive.carry_run[] := '{}';
BEGIN
  FOR step IN
    SELECT b.*
    FROM archive.layout_starts start,
      LATERAL (
        SELECT c.version, carry, (SELECT definition FROM archive.schemas WHERE id = before_schema) AS schema
        FROM archive.batches
        JOIN archive.commits c USING (id)
        WHERE id = start.batch_id AND carry IS NOT NULL
          AND c.generation = of_generation AND c.version > after_version AND c.version <= up_to
        -- Fence: the few starts are looked up one by one, where a join might read every batch and commit.
        OFFSET 0) b
    WHERE start.table_id = of_table
    ORDER BY version DESC
  LOOP
    onward := archive.followed_by(step.carry, onward);
    runs := (
      WITH fields AS (
        SELECT *, (name = "from" AND carry IS NULL) IS TRUE AS stays
        FROM jsonb_to_recordset(onward -> 'fields') f(name text, "from" text, carry jsonb)
      )
      SELECT ROW(
        step.version,
        nullif(ARRAY(
          SELECT field ->> 'name' FROM jsonb_array_elements(step.schema -> 'fields') field
          EXCEPT
          SELECT name FROM fields WHERE stays), '{}'),
        jsonb_object_agg(name, NULL::jsonb) FILTER (WHERE "from" IS NULL),
        nullif(
          jsonb_build_object('fields', jsonb_agg(to_jsonb(fields)) FILTER (WHERE "from" IS NOT NULL AND NOT stays)),
          '{"fields": null}'))::archive.carry_run
      FROM fields) || runs;
  END LOOP;
  RETURN runs;
END $$;
