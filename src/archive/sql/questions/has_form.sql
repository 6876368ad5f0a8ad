-- Containment alone would take [1] for [1, 2], so what passes it is compared in full.
CREATE OR REPLACE FUNCTION archive.has_form(stored jsonb, forms jsonb[])
RETURNS boolean
LANGUAGE plpgsql IMMUTABLE
AS $$
DECLARE
  form jsonb;
BEGIN
  FOREACH form IN ARRAY forms LOOP
    IF stored @> form AND stored || form = stored THEN
      RETURN true;
    END IF;
  END LOOP;
  RETURN false;
END $$;
