-- The id of the column that had this name last.
CREATE OR REPLACE FUNCTION archive.column_id(layouts archive.layout[], wanted text)
RETURNS text
LANGUAGE plpgsql IMMUTABLE
AS $$
DECLARE
  side jsonb;
  id text;
BEGIN
  FOR place IN REVERSE cardinality(layouts) .. 1 LOOP
    FOREACH side IN ARRAY ARRAY[(layouts[place]).after, (layouts[place]).before] LOOP
      SELECT key INTO id FROM jsonb_each(side) WHERE lower(value ->> 'name') = lower(wanted);
      IF FOUND THEN
        RETURN id;
      END IF;
    END LOOP;
  END LOOP;
  RETURN NULL;
END $$;
