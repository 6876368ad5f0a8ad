-- Whether the later settings hide less than the earlier ones. Names match in any case.
CREATE OR REPLACE FUNCTION archive.lifts_mask(earlier jsonb, later jsonb) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
  weakest_first CONSTANT text[] := '{none, hash, redact, ignore}';
BEGIN
  RETURN NOT coalesce(earlier -> 'lifted', '[]') @> coalesce(later -> 'lifted', '[]') OR EXISTS (
    SELECT
    FROM jsonb_each_text(earlier -> 'mask') was
    WHERE NOT EXISTS (
      SELECT
      FROM jsonb_each_text(later -> 'mask') stays
      WHERE lower(stays.key) = lower(was.key)
        AND array_position(weakest_first, stays.value) >= array_position(weakest_first, was.value)));
END $$;
