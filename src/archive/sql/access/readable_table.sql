-- The table of that name, whose values the caller may read.
CREATE OR REPLACE FUNCTION archive.readable_table(wanted text) RETURNS archive.tables
LANGUAGE plpgsql STABLE AS $$
DECLARE
  t archive.tables;
BEGIN
  SELECT * INTO t
  FROM archive.tables
  WHERE lower(name) = lower(wanted)
    AND EXISTS (SELECT FROM archive.own_grants WHERE sees_values AND coalesce(table_id, id) = id);

  IF NOT FOUND THEN
    RAISE 'The archive has no table named % that you may read. '
      '"delta-audit status" lists the tables, and reading rows takes a reader''s grant.', to_json(wanted)
      USING ERRCODE = 'DA404';
  END IF;
  RETURN t;
END $$;
