-- archive.layout_starts must have each batch that archive.note_layout_start would put there now. It may have more of
-- the table's own: a version that was captured ahead of its predecessor is there, and questions pass over it.
CREATE OR REPLACE FUNCTION archive.layout_problems(t archive.tables) RETURNS SETOF archive.problem
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN QUERY
  WITH batches AS (
    SELECT b.id, c.generation, c.version,
      b.is_baseline OR b.carry IS NOT NULL OR lag(b.carry) OVER run IS NOT NULL
        OR (c.version - 1, b.before_schema, b.after_schema, b.key_columns) IS DISTINCT FROM (
          lag(c.version) OVER run, lag(b.before_schema) OVER run, lag(b.after_schema) OVER run,
          lag(b.key_columns) OVER run) AS is_start
    FROM archive.commits c
    JOIN archive.batches b ON b.commit_id = c.id
    WHERE c.table_id = t.id
    WINDOW run AS (PARTITION BY c.generation, b.is_baseline ORDER BY c.version)
  )
  SELECT DISTINCT NULL::bigint, coalesce(b.generation, t.generation), b.version,
    'the list of layouts, by which questions find versions, was altered'
  FROM batches b
  FULL JOIN (SELECT batch_id FROM archive.layout_starts WHERE table_id = t.id) s ON s.batch_id = b.id
  WHERE b.id IS NULL OR b.is_start AND s.batch_id IS NULL;
END $$;
