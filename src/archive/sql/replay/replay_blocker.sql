-- Why the changes after one version and up to another can't be replayed, or null if they can. It names the last version
-- at fault. `schema_id` is that of the rows that they start from.
CREATE OR REPLACE FUNCTION archive.replay_blocker(
  of_table integer, of_generation integer, after_version bigint, up_to bigint, schema_id integer)
RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
  cut bigint[] := archive.expired_through(of_table);
BEGIN
  RETURN (
    SELECT format('version %s %s', version, why)
    FROM (
      SELECT
        v AS version,
        CASE
          WHEN c.id IS NULL THEN 'is missing from the archive'
          WHEN ARRAY[of_generation, v, 0] <= cut THEN 'has expired'
          WHEN c.status = 'gap' THEN format('is a gap (%s)', c.gap_reason)
          WHEN c.status = 'pending' THEN 'is still pending'
          WHEN b.is_complete IS NOT TRUE THEN 'was captured without all its rows, as its capture setting asked'
          WHEN b.before_schema <> lag(b.after_schema, 1, schema_id) OVER (ORDER BY v)
            THEN 'was captured with other masks than the version before'
        END AS why
      FROM generate_series(after_version + 1, up_to) v
      -- Fence: only these versions are read, where a join might read all of the table's.
      LEFT JOIN LATERAL (
        SELECT id, status, gap_reason
        FROM archive.commits
        WHERE (table_id, generation, version) = (of_table, of_generation, v)
        OFFSET 0) c ON true
      LEFT JOIN LATERAL (SELECT * FROM archive.batches WHERE id = c.id OFFSET 0) b ON true
    ) versions
    WHERE why IS NOT NULL
    ORDER BY version DESC
    LIMIT 1);
END $$;
