-- Postgres prints a large float with more digits than it needs where the shortest form lies on a rounding boundary.
CREATE OR REPLACE FUNCTION archive.shortest(printed numeric, is_double boolean)
RETURNS numeric
LANGUAGE plpgsql IMMUTABLE
AS $$
DECLARE
  digits integer := length(trunc(abs(printed))::text);
  shorter numeric;
BEGIN
  IF digits < (CASE WHEN is_double THEN 16 ELSE 8 END) OR digits > 30 THEN
    RETURN printed;
  END IF;

  FOR kept IN 1 .. least(digits - 1, 16) LOOP
    shorter := round(printed, kept - digits);
    IF (CASE WHEN is_double THEN shorter::float8 = printed::float8 ELSE shorter::float4 = printed::float4 END) THEN
      RETURN shorter;
    END IF;
  END LOOP;
  RETURN printed;
END $$;
