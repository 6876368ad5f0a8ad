-- Frozen: stored hashes rest on what this returns.
CREATE OR REPLACE FUNCTION archive.table_digest(t archive.tables) RETURNS bytea
LANGUAGE sql STABLE
RETURN archive.json_hash(jsonb_build_array(
  t.location, t.source, t.description, t.key_columns, t.mask_key_check, t.twin_of,
  t.enrolled_at AT TIME ZONE 'UTC'));
