-- Frozen: stored hashes rest on what this returns.
-- Salted, so that once the values and the salt are erased, the hash does not let anyone guess them.
CREATE OR REPLACE FUNCTION archive.values_hash(salt uuid, a text, b jsonb, c jsonb) RETURNS bytea
LANGUAGE sql STABLE PARALLEL SAFE
RETURN sha256(uuid_send(salt) || convert_to(concat(a, E'\n', b, E'\n', c), 'UTF8'));
