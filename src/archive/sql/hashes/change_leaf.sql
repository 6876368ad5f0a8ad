-- Frozen: stored hashes rest on what this returns.
CREATE OR REPLACE FUNCTION archive.change_leaf(x archive.changes) RETURNS bytea
LANGUAGE sql STABLE PARALLEL SAFE
RETURN convert_to(concat(x.seq, ' ', x.op, x.paired_by, ' ', x.partial, ' ', x.changed_columns, E'\n'), 'UTF8')
  || coalesce(x.sealed_hash, archive.values_hash(x.salt, x.key, x.before, x.after), '');
