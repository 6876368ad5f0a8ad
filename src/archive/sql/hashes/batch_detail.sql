-- Frozen: stored hashes rest on what this returns.
-- What a ledger entry says of a batch, apart from its rows.
CREATE OR REPLACE FUNCTION archive.batch_detail(b archive.batches, c archive.commits) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN jsonb_strip_nulls(jsonb_build_object(
    'method', b.method,
    'rows', b.rows,
    'inserted', b.inserted,
    'updated', b.updated,
    'deleted', b.deleted,
    -- A baseline can be taken while its commit can't be read yet, so only a capture or a gap vouches for the commit.
    'commit', CASE WHEN NOT b.is_baseline THEN encode(archive.commit_hash(c), 'hex') END,
    'shape', encode(archive.json_hash(jsonb_build_array(
      (SELECT definition FROM archive.schemas WHERE id = b.before_schema),
      (SELECT definition FROM archive.schemas WHERE id = b.after_schema),
      b.carry, b.key_columns, b.is_complete, b.seq_offset)), 'hex')));
END $$;
