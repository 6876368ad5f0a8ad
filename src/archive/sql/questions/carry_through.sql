CREATE OR REPLACE FUNCTION archive.carry_through(value jsonb, plans jsonb[])
RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE
AS $$
DECLARE
  plan jsonb;
BEGIN
  FOREACH plan IN ARRAY plans LOOP
    value := archive.carry(value, plan);
  END LOOP;
  RETURN value;
END $$;
