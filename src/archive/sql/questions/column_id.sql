-- The id of the column that had this name last.
CREATE OR REPLACE FUNCTION archive.column_id(layouts archive.layout[], wanted text)
RETURNS text
LANGUAGE plpgsql IMMUTABLE
AS $$
BEGIN
  RETURN (
    SELECT c.key
    FROM unnest(layouts) WITH ORDINALITY l,
      LATERAL (VALUES (l.before, 0), (l.after, 1)) sides(columns, side),
      jsonb_each(columns) c
    WHERE lower(c.value ->> 'name') = lower(wanted)
    ORDER BY l.ordinality DESC, side DESC
    LIMIT 1);
END $$;
