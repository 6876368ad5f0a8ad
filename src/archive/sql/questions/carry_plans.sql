-- The plans of the schema changes after one version and up to another, in order, and the version of each.
CREATE OR REPLACE FUNCTION archive.carry_plans(
  of_table integer, of_generation integer, after_version bigint, up_to bigint, OUT versions bigint[], OUT plans jsonb[])
LANGUAGE sql STABLE
BEGIN ATOMIC
  SELECT
    coalesce(array_agg(c.version ORDER BY c.version), '{}'),
    coalesce(array_agg(b.carry ORDER BY c.version), '{}')
  FROM archive.commits c
  JOIN archive.batches b ON b.id = c.id
  WHERE (c.table_id, c.generation) = (of_table, of_generation)
    AND b.carry IS NOT NULL
    AND c.version > after_version
    AND c.version <= up_to;
END;
