-- Entries that the guards would have refused, and generations that are not as their entries say.
CREATE OR REPLACE FUNCTION archive.rule_problems(t archive.tables) RETURNS SETOF archive.problem
LANGUAGE plpgsql STABLE AS $$
DECLARE
  first_table archive.ledger := archive.first_table_entry(t.id);
BEGIN
  RETURN QUERY
  SELECT l.position, l.generation, l.version, 'the generation''s first or enrolled version was altered'
  FROM archive.ledger l
  WHERE l.table_id = t.id AND l.kind = 'generation' AND NOT EXISTS (
    SELECT
    FROM archive.generations g
    WHERE (g.table_id, g.generation, g.first_version) = (t.id, l.generation, l.version)
      AND to_jsonb(g.enrolled_version)
        = coalesce(l.detail -> 'enrolled_version', first_table.detail -> 'enrolled_versions' -> g.generation::text));

  RETURN QUERY
  SELECT s.position, s.generation, s.version, 'a mask was taken off with no unmask entry'
  FROM (
    SELECT *, lag(detail) OVER (ORDER BY position) AS earlier
    FROM archive.ledger
    WHERE table_id = t.id AND kind = 'settings') s
  WHERE s.position > first_table.position AND archive.lifts_mask(s.earlier, s.detail) AND NOT EXISTS (
    SELECT
    FROM archive.ledger
    WHERE (table_id, position) = (t.id, s.position - 1) AND kind = 'unmask');

  RETURN QUERY
  SELECT position, generation, version, 'the waiver claims another author or time than its entry has'
  FROM archive.ledger
  WHERE table_id = t.id AND kind = 'waiver' AND position > first_table.position
    AND detail ?| '{waived_by, waived_at}';
END $$;
