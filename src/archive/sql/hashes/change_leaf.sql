-- Frozen: stored hashes rest on what this returns.
-- The hash is that of archive.values_hash, with the salt as bytes.
CREATE OR REPLACE FUNCTION archive.change_leaf(
  seq integer, op "char", paired_by "char", partial boolean, changed_columns text, sealed_hash bytea,
  salt bytea, key text, before jsonb, after jsonb)
RETURNS bytea
LANGUAGE sql STABLE PARALLEL SAFE
RETURN convert_to(concat(seq, ' ', op, paired_by, ' ', partial, ' ', changed_columns, E'\n'), 'UTF8')
  || coalesce(sealed_hash, sha256(salt || convert_to(concat(key, E'\n', before, E'\n', after), 'UTF8')), '');
