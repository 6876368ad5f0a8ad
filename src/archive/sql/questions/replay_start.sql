-- The baseline that a replay to this version starts from (none for version 0), or an error that says why it can't.
CREATE OR REPLACE FUNCTION archive.replay_start(
  t archive.tables,
  of_generation integer,
  wanted bigint,
  OUT baseline_id bigint,
  OUT baseline_version bigint,
  OUT schema_id integer)
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  known record;
  blocker record;
  cannot text := format('The rows of %s at version %s can''t be known', t.name, wanted);
BEGIN
  SELECT min(version) AS first, max(version) AS last
  INTO known
  FROM archive.commits
  WHERE (table_id, generation) = (t.id, of_generation);

  IF (wanted BETWEEN known.first AND known.last) IS NOT TRUE THEN
    RAISE '%: the archive has % of generation %.',
      cannot, coalesce('versions ' || known.first || ' to ' || known.last, 'no version'), of_generation
      USING ERRCODE = 'DA409';
  END IF;

  SELECT b.id, c.version, b.after_schema
  INTO baseline_id, baseline_version, schema_id
  FROM archive.commits c
  JOIN archive.batches b ON b.commit_id = c.id AND b.is_baseline
  WHERE (c.table_id, c.generation) = (t.id, of_generation)
    AND c.version <= wanted
  ORDER BY c.version DESC
  LIMIT 1;
  baseline_version := coalesce(baseline_version, -1);

  -- The last version since then that can't be replayed.
  SELECT *
  INTO blocker
  FROM (
    SELECT
      v AS version,
      CASE
        WHEN c.id IS NULL THEN 'is missing from the archive'
        WHEN c.status = 'gap' THEN format('is a gap (%s)', c.gap_reason)
        WHEN c.status = 'pending' THEN 'is still pending'
        WHEN b.is_complete IS NOT TRUE THEN 'was captured without all its rows, as its capture setting asked'
        WHEN b.before_schema <> lag(b.after_schema, 1, schema_id) OVER (ORDER BY v)
          THEN 'was captured with other masks than the version before'
      END AS why
    FROM generate_series(greatest(baseline_version + 1, known.first), wanted) v
    LEFT JOIN archive.commits c ON (c.table_id, c.generation, c.version) = (t.id, of_generation, v)
    LEFT JOIN archive.batches b ON b.id = c.id
  ) versions
  WHERE why IS NOT NULL
  ORDER BY version DESC
  LIMIT 1;

  IF FOUND THEN
    RAISE '%: version % %, and no baseline lies between.', cannot, blocker.version, blocker.why
      USING ERRCODE = 'DA409';
  ELSIF baseline_id IS NULL AND known.first > 0 THEN
    RAISE '%: the archive starts at version %, and has no baseline by then.', cannot, known.first
      USING ERRCODE = 'DA409';
  END IF;

  IF wanted > baseline_version THEN
    SELECT b.after_schema
    INTO schema_id
    FROM archive.commits c
    JOIN archive.batches b ON b.id = c.id
    WHERE (c.table_id, c.generation, c.version) = (t.id, of_generation, wanted);
  END IF;
END $$;
