-- The runs of versions whose changes the archive lacks, in whole or in part. Each kind has an index of its own.
CREATE OR REPLACE FUNCTION archive.missing_runs(t archive.tables)
RETURNS TABLE (generation integer, first_version bigint, last_version bigint, reason text)
LANGUAGE sql STABLE
AS $$
  SELECT generation, min(version), max(version), why
  FROM (
    SELECT generation, version, why, version - row_number() OVER (PARTITION BY generation, why ORDER BY version) AS run
    FROM (
      SELECT generation, version, gap_reason FROM archive.commits WHERE table_id = t.id AND status = 'gap'
      UNION ALL
      SELECT generation, version, 'pending' FROM archive.commits WHERE table_id = t.id AND status = 'pending'
      UNION ALL
      SELECT generation, version, 'not_stored'
      FROM archive.commits c
      JOIN archive.batches b ON b.commit_id = c.id AND NOT b.is_complete AND NOT b.is_baseline
      WHERE c.table_id = t.id AND c.status = 'captured'
    ) lacking(generation, version, why)
  ) versions
  GROUP BY generation, why, run

  UNION ALL

  SELECT generation, 0, first_version - 1, 'before_archive'
  FROM archive.generations
  WHERE table_id = t.id
    AND first_version > 0

  UNION ALL

  SELECT
    generation, first_version,
    CASE
      WHEN generation = cut[1] THEN cut[2]
      ELSE (SELECT max(version) FROM archive.commits c WHERE (c.table_id, c.generation) = (t.id, g.generation))
    END,
    'expired'
  FROM archive.generations g
  JOIN archive.cuts USING (table_id)
  WHERE table_id = t.id AND ARRAY[generation, first_version, 0] <= cut
$$;
