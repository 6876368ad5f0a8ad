-- Each time that the table was dropped and created again within these runs. The rows that went with it are known only
-- if its last version can be replayed, and can be set against the new ones only if those are all stored.
CREATE OR REPLACE FUNCTION archive.drops(t archive.tables, runs archive.run[])
RETURNS TABLE (dropped integer, last_version bigint, successor archive.commits, is_known boolean)
LANGUAGE plpgsql STABLE
AS $$
BEGIN
  FOR successor IN
    SELECT c.*
    FROM unnest(runs) r
    JOIN archive.generations g ON (g.table_id, g.generation, g.first_version) = (t.id, r.generation, r.first_version)
    JOIN archive.commits c ON (c.table_id, c.generation, c.version) = (t.id, g.generation, g.first_version)
    WHERE g.generation > 1
    ORDER BY g.generation
  LOOP
    dropped := successor.generation - 1;
    last_version := (SELECT max(version) FROM archive.commits WHERE (table_id, generation) = (t.id, dropped));
    is_known := successor.version = 0 AND EXISTS (SELECT FROM archive.batches WHERE id = successor.id AND is_complete)
      AND archive.can_replay(t, dropped, last_version);
    RETURN NEXT;
  END LOOP;
END $$;
