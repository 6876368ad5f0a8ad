-- The last version that an expiry would take: that of the longest run from the table's start in which every commit is
-- older than `before_time`, or comes before `before_version` of the current generation. It stops short of a version that
-- is still being worked on, and `stopped` says so.
CREATE OR REPLACE FUNCTION archive.expiry_plan(
  t archive.tables, before_time timestamptz, before_version bigint,
  OUT generation integer, OUT version bigint, OUT stopped text)
LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
  cut bigint[] := archive.expired_through(t.id);
  kept bigint[] := ARRAY[t.generation, coalesce(before_version, 9223372036854775807)];
  first_kept bigint;
  last archive.commits;
  busy record;
BEGIN
  FOR g IN greatest(cut[1], 1) .. CASE WHEN before_time IS NULL THEN 0 ELSE t.generation END LOOP
    first_kept := archive.first_at(t.id, g, before_time);
    IF first_kept IS NOT NULL THEN
      kept := ARRAY[g, first_kept];
      EXIT;
    END IF;
  END LOOP;

  LOOP
    -- A version with no time may be as young as the next one that has one.
    SELECT * INTO last
    FROM archive.commits
    WHERE table_id = t.id AND (generation, version) < (kept[1]::integer, kept[2])
      AND (generation, version) > (cut[1]::integer, cut[2]) AND (committed_at IS NOT NULL OR before_time IS NULL)
    ORDER BY generation DESC, version DESC
    LIMIT 1;
    EXIT WHEN NOT FOUND OR stopped IS NOT NULL;

    SELECT * INTO busy
    FROM (
      SELECT generation, version, 'is still pending' FROM archive.commits WHERE table_id = t.id AND status = 'pending'
      UNION ALL
      SELECT generation, version, 'has yet to be judged by the rules' FROM archive.unjudged WHERE table_id = t.id
      UNION ALL
      -- A baseline that is replayed from what is stored would pass for the one that is owed.
      SELECT generation, version, 'owes a baseline'
      FROM archive.commits
      WHERE (table_id, generation) = (t.id, t.generation) AND owes_baseline AND status = 'captured'
        AND archive.wants_baselines(t.settings) AND t.baseline_declined_rows IS NULL
        AND archive.can_replay(t, generation, version)
    ) waiting(generation, version, why)
    WHERE (generation, version) <= (last.generation, last.version)
    ORDER BY generation, version
    LIMIT 1;
    EXIT WHEN NOT FOUND;

    kept := ARRAY[busy.generation, busy.version];
    expiry_plan.stopped := archive.versions_text(t, busy.generation, busy.version, busy.version) || ' ' || busy.why;
  END LOOP;

  expiry_plan.generation := last.generation;
  expiry_plan.version := last.version;
END $$;
