-- Where masks changed between two versions, rows of the one can't be carried into the other, so a baseline is owed.
-- So it is after the last version that was forgotten.
-- Called under the ledger's lock: of two neighbours captured at once, the later to commit sees the other.
CREATE OR REPLACE FUNCTION archive.owe_baselines_at_seams(of_table integer, of_generation integer, versions bigint[])
RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  cut bigint[] := archive.expired_through(of_table);
BEGIN
  UPDATE archive.commits
  SET owes_baseline = true
  WHERE id IN (
    SELECT later.id
    FROM archive.commits later
    JOIN archive.batches b ON b.id = later.id
    JOIN archive.commits earlier
      ON (earlier.table_id, earlier.generation, earlier.version) = (of_table, of_generation, later.version - 1)
    JOIN archive.batches a ON a.commit_id = earlier.id
    WHERE (later.table_id, later.generation) = (of_table, of_generation) AND later.version = ANY (versions)
      AND b.is_complete AND (a.after_schema <> b.before_schema OR CASE WHEN a.is_baseline THEN (
        -- A version has one baseline at most, so one that was read in another writerTimeZone is made good in the next.
        SELECT coalesce(l.detail ->> 'writerTimeZone', 'UTC')
        FROM archive.ledger l
        WHERE l.table_id = of_table AND l.kind = 'settings' AND l.position < (
          SELECT max(position)
          FROM archive.ledger
          WHERE (table_id, generation, version, kind) = (of_table, of_generation, earlier.version, 'baseline'))
        ORDER BY l.position DESC
        LIMIT 1
      ) <> (SELECT coalesce(settings ->> 'writerTimeZone', 'UTC') FROM archive.tables WHERE id = of_table) END)
      AND NOT EXISTS (SELECT FROM archive.batches WHERE commit_id = later.id AND is_baseline)
    -- Only a baseline locks a captured commit, and it may be waiting for the ledger.
    FOR NO KEY UPDATE OF later SKIP LOCKED);

  IF (cut[1], cut[3]) = (of_generation, 1) AND cut[2] + 1 = versions[1] THEN
    UPDATE archive.commits SET owes_baseline = true WHERE (table_id, generation, version) = (of_table, of_generation, versions[1]);
  END IF;
END $$;
