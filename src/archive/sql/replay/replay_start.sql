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
  cut bigint[] := archive.expired_through(t.id);
  blocker text;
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
    AND ARRAY[c.generation, c.version, 1] > cut
  ORDER BY c.version DESC
  LIMIT 1;
  baseline_version := coalesce(baseline_version, -1);

  blocker := archive.replay_blocker(t.id, of_generation, greatest(baseline_version, known.first - 1), wanted, schema_id);
  IF blocker IS NOT NULL THEN
    RAISE '%: %, and no baseline lies between.', cannot, blocker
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

CREATE OR REPLACE FUNCTION archive.can_replay(t archive.tables, of_generation integer, wanted bigint) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
  PERFORM archive.replay_start(t, of_generation, wanted);
  RETURN true;
EXCEPTION WHEN SQLSTATE 'DA409' THEN
  RETURN false;
END $$;
