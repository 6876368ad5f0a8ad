-- Frozen: stored hashes rest on what this returns.
CREATE OR REPLACE FUNCTION archive.note_hash(salt uuid, note text) RETURNS text
LANGUAGE sql STABLE
RETURN encode(archive.values_hash(salt, to_jsonb(note)::text, NULL, NULL), 'hex');
