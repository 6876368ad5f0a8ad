-- Frozen: stored hashes rest on what this returns.
CREATE OR REPLACE FUNCTION archive.json_hash(value jsonb) RETURNS bytea
LANGUAGE sql STABLE
RETURN sha256(convert_to(value::text, 'UTF8'));
