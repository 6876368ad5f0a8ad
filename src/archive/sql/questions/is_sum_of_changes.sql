-- Whether the changes between two versions add up to their diff, which spares putting the table together twice.
-- `earlier` and `later` are the columns of the two.
CREATE OR REPLACE FUNCTION archive.is_sum_of_changes(
  of_table integer, of_generation integer, from_version bigint, to_version bigint, earlier jsonb, later jsonb)
RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
DECLARE
  schema_id integer := (
    SELECT b.after_schema
    FROM archive.commits c
    JOIN archive.batches b ON b.commit_id = c.id
    WHERE (c.table_id, c.generation, c.version) = (of_table, of_generation, from_version)
    ORDER BY b.is_baseline DESC
    LIMIT 1);
BEGIN
  RETURN schema_id IS NOT NULL
    AND EXISTS (SELECT FROM archive.commits WHERE (table_id, generation, version) = (of_table, of_generation, to_version))
    -- A column that went and came back, or took another type, is compared from end to end.
    AND NOT EXISTS (
      SELECT
      FROM jsonb_each(later) c
      WHERE earlier ? c.key AND (value -> 'since', value -> 'type') IS DISTINCT FROM (earlier -> c.key -> 'since', earlier -> c.key -> 'type'))
    -- The source's own baseline may put right what the changes had wrong.
    AND NOT EXISTS (
      SELECT
      FROM archive.commits c,
        LATERAL (SELECT FROM archive.batches WHERE commit_id = c.id AND is_baseline AND method NOT LIKE 'replay%' OFFSET 0) b
      WHERE (c.table_id, c.generation) = (of_table, of_generation) AND c.version > from_version AND c.version <= to_version)
    AND archive.replay_blocker(of_table, of_generation, from_version, to_version, schema_id) IS NULL;
END $$;
