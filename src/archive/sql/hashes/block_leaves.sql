CREATE OR REPLACE FUNCTION archive.block_leaves(k archive.blocks) RETURNS bytea
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
  salts bytea := archive.salts_of(k);
BEGIN
  RETURN (
    SELECT string_agg(
      archive.change_leaf(
        k.first_seq + place, op, paired_by, partial, changed_columns, sealed_hash, substr(salts, 16 * place + 1, 16), key,
        before, after),
      '')
    FROM (
      SELECT
        generate_series(0, cardinality(k.ops) - 1) AS place, unnest(k.ops) AS op, unnest(k.paired_by) AS paired_by,
        unnest(k.partial) AS partial, unnest(k.changed_columns) AS changed_columns, unnest(k.sealed_hashes) AS sealed_hash,
        unnest(k.keys) AS key, unnest(k.before) AS before, unnest(k.after) AS after) x);
END $$;
