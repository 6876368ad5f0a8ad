-- Frozen: stored hashes rest on what this returns.
-- A value as a person types it, which stays the same when its column is widened. src/rows/unknowable.ts has its twin.
CREATE OR REPLACE FUNCTION archive.subject_text(value jsonb) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN CASE jsonb_typeof(value) WHEN 'number' THEN trim_scale(value::numeric)::text
  ELSE replace(value #>> '{}', 'T00:00:00.000000', '') END;
