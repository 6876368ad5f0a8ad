-- Frozen: stored hashes rest on what this returns.
CREATE OR REPLACE FUNCTION archive.entry_hash(previous bytea, table_name text, e archive.ledger) RETURNS bytea
LANGUAGE sql STABLE
RETURN archive.json_hash(jsonb_build_array(
  encode(previous, 'hex'), table_name, e.position, e.kind, e.generation, e.version, archive.utc_text(e.recorded_at),
  e.recorded_by, e.detail, encode(e.digest, 'hex')));
