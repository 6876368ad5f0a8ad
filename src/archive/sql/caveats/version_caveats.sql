-- What is wrong with the versions that a question covers: changes that are missing, or were read through a filter.
CREATE OR REPLACE FUNCTION archive.version_caveats(t archive.tables, runs archive.run[])
RETURNS SETOF archive.caveat
LANGUAGE plpgsql STABLE
AS $$
BEGIN
  RETURN QUERY
  SELECT
    CASE WHEN reason IN ('pending', 'not_stored', 'expired') THEN reason ELSE 'gap' END,
    m.generation,
    first,
    last,
    format('The changes of %s are %s.', archive.versions_text(t, m.generation, first, last), CASE reason
      WHEN 'pending' THEN 'still pending'
      WHEN 'not_stored' THEN 'not all stored, as the table''s capture setting asked'
      WHEN 'expired' THEN 'no longer kept: they have expired, or were forgotten'
      ELSE format('missing: a gap (%s)', reason)
      END)
  FROM archive.missing_runs(t) m
  JOIN unnest(runs) r USING (generation),
    LATERAL (SELECT greatest(m.first_version, r.first_version), least(m.last_version, r.last_version)) both_runs(first, last)
  WHERE reason <> 'before_archive' AND first <= last;

  RETURN QUERY
  SELECT 'filtered', c.generation, min(version), max(version), format(
    'Rows of %s were read through a row filter or a policy, or one could not be ruled out. Other rows may have changed.',
    archive.versions_text(t, c.generation, min(version), max(version)))
  FROM archive.batches b
  JOIN archive.commits c ON c.id = b.commit_id
  WHERE b.method LIKE '%+filtered%' AND c.table_id = t.id
    AND EXISTS (
      SELECT FROM unnest(runs) r WHERE r.generation = c.generation AND version BETWEEN first_version AND last_version)
  GROUP BY c.generation;
END $$;
