-- One plan for archive.carry that does to a row what two do in turn. Either may be null.
CREATE OR REPLACE FUNCTION archive.followed_by(first jsonb, second jsonb) RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
  IF first IS NULL OR second IS NULL THEN
    RETURN coalesce(first, second);
  END IF;
  RETURN (
    SELECT jsonb_build_object('fields', coalesce(jsonb_agg(jsonb_build_object(
      'name', s.name,
      'from', f."from",
      'carry', CASE
        WHEN f.carry IS NULL OR s.carry IS NULL THEN coalesce(f.carry, s.carry)
        ELSE jsonb_build_object('first', f.carry, 'then', s.carry)
      END)), '[]'))
    FROM jsonb_to_recordset(second -> 'fields') s(name text, "from" text, carry jsonb)
    LEFT JOIN jsonb_to_recordset(first -> 'fields') f(name text, "from" text, carry jsonb) ON f.name = s."from");
END $$;
