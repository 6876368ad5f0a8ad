-- A version that is captured ahead of its predecessor counts as a start too, which does no harm.
CREATE OR REPLACE FUNCTION archive.note_layout_start() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  c record;
  earlier bigint;
BEGIN
  -- Anyone can put a trigger function on a table of their own, and this one runs as the owner.
  IF TG_TABLE_SCHEMA <> 'archive' THEN
    RETURN NULL;
  END IF;

  -- Fence: one look-up at a time. As a join, planned before a backlog has statistics, it reads all the table's commits.
  SELECT table_id, generation, version INTO c
  FROM archive.commits
  WHERE id = NEW.commit_id;

  SELECT id INTO earlier
  FROM archive.commits
  WHERE (table_id, generation, version) = (c.table_id, c.generation, c.version - 1);

  IF NEW.is_baseline OR NEW.carry IS NOT NULL OR NOT EXISTS (
    SELECT
    FROM archive.batches b
    WHERE b.id = earlier AND b.carry IS NULL
      AND (b.before_schema, b.after_schema, b.key_columns)
        IS NOT DISTINCT FROM (NEW.before_schema, NEW.after_schema, NEW.key_columns))
  THEN
    INSERT INTO archive.layout_starts VALUES (c.table_id, NEW.id) ON CONFLICT DO NOTHING;
  END IF;

  RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER layout AFTER INSERT ON archive.batches
  FOR EACH ROW EXECUTE FUNCTION archive.note_layout_start();
