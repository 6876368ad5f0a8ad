-- The runs of versions whose changes the archive lacks, in whole or in part.
CREATE OR REPLACE FUNCTION audit.missing(name text)
RETURNS TABLE (generation integer, first_version bigint, last_version bigint, reason text)
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
AS $$
#variable_conflict use_column
DECLARE
  t archive.tables := archive.readable_table(missing.name);
BEGIN
  RETURN QUERY
  SELECT generation, min(version), max(version), why
  FROM (
    SELECT generation, version, why, version - row_number() OVER (PARTITION BY generation, why ORDER BY version) AS run
    FROM archive.commits c
    LEFT JOIN archive.batches b ON b.id = c.id,
      LATERAL (
        SELECT CASE c.status WHEN 'captured' THEN 'not_stored' ELSE coalesce(c.gap_reason, c.status) END
      ) reasons(why)
    WHERE c.table_id = t.id
      AND b.is_complete IS NOT TRUE
  ) versions
  GROUP BY generation, why, run

  UNION ALL

  SELECT generation, 0, first_version - 1, 'before_archive'
  FROM archive.generations
  WHERE table_id = t.id
    AND first_version > 0

  ORDER BY 1, 2;
END $$;
