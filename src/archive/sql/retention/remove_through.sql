-- One removal of a table at a time, under any of its names. Held to the end of the transaction.
CREATE OR REPLACE FUNCTION archive.lock_removal(of_table integer) RETURNS void
LANGUAGE sql
RETURN pg_advisory_xact_lock(hashtext('delta-audit removal'), (SELECT coalesce(twin_of, id) FROM archive.tables WHERE id = of_table));

-- Removes the table's values up to a cut: its blocks, and its commits' own text. It takes no ledger lock, however long
-- it runs. The caller has locked those commits, and ends with archive.record_cut.
CREATE OR REPLACE FUNCTION archive.remove_through(of_table integer, cut bigint[]) RETURNS void
LANGUAGE plpgsql SET jit = off AS $$
DECLARE
  earlier bigint[] := archive.expired_through(of_table);
  b archive.batches;
BEGIN
  INSERT INTO archive.expiring VALUES (of_table, cut);

  FOR b IN SELECT * FROM archive.batches_through(of_table, earlier, cut) WHERE rows > 0 LOOP
    DELETE FROM archive.blocks WHERE (batch_id, period) = (b.id, b.period);
  END LOOP;

  UPDATE archive.commits
  SET sealed_hash = coalesce(sealed_hash, archive.values_hash(salt, to_jsonb(user_metadata)::text, parameters, raw)),
    (salt, user_metadata, parameters, raw) = (NULL, NULL, NULL, NULL)
  WHERE table_id = of_table
    AND (generation, version) > (earlier[1]::integer, earlier[2]) AND (generation, version) <= (cut[1]::integer, cut[2]);
END $$;
