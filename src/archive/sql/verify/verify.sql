-- Recomputes the hashes of one table's archive, and returns what is wrong, earliest first. Of the rows, it reads only
-- those of `runs`. src/proof makes the same checks outside Postgres, and puts them in the same order.
-- Fence: jit is off, as compiling these queries takes longer than running them.
CREATE OR REPLACE FUNCTION archive.problems(t archive.tables, runs archive.run[]) RETURNS SETOF archive.problem
LANGUAGE plpgsql STABLE SET jit = off AS $$
BEGIN
  RETURN QUERY
  SELECT p.position, p.generation, p.version, p.problem
  FROM (
    SELECT 1 AS place, * FROM archive.entry_problems(t, runs)
    UNION ALL
    SELECT 2, * FROM archive.rule_problems(t)
    UNION ALL
    SELECT 3, * FROM archive.note_problems(t)
    UNION ALL
    SELECT 4, * FROM archive.version_problems(t)
    UNION ALL
    SELECT 5, * FROM archive.erasure_problems(t, runs)
    UNION ALL
    SELECT 6, * FROM archive.filing_problems(t, runs)
    UNION ALL
    SELECT 7, * FROM archive.layout_problems(t)
    UNION ALL
    SELECT 8, * FROM archive.clock_problems(t)
    UNION ALL
    SELECT 9, * FROM archive.table_problems(t)) p
  ORDER BY p.position, p.generation, p.version, p.place, p.problem COLLATE "C";
END $$;

-- No row means all is well.
CREATE OR REPLACE FUNCTION audit.verify(name text)
RETURNS TABLE ("position" bigint, generation integer, version bigint, problem text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY SELECT * FROM archive.problems(archive.readable_table(name), NULL);
END $$;

-- The whole chain and every commit, but only the rows of one period's versions.
CREATE OR REPLACE FUNCTION audit.verify_period(
  name text, from_time timestamptz, to_time timestamptz, of_generation integer DEFAULT NULL,
  from_version bigint DEFAULT NULL, to_version bigint DEFAULT NULL)
RETURNS SETOF archive.problem
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  t archive.tables := archive.readable_table(name);
BEGIN
  RETURN QUERY
  SELECT *
  FROM archive.problems(t, ARRAY(SELECT r FROM archive.runs_in(t, from_time, to_time, of_generation, from_version, to_version) r));
END $$;
