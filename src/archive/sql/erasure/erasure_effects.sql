-- What an erasure would do to each batch of its table.
CREATE OR REPLACE FUNCTION archive.erasure_effects(e archive.erasures)
RETURNS TABLE (batch_id bigint, period smallint, commit_id bigint, seq integer, key text, before jsonb, after jsonb)
LANGUAGE sql STABLE
BEGIN ATOMIC
  SELECT b.id, b.period, b.commit_id, kept.*
  FROM archive.commits c JOIN archive.batches b ON b.commit_id = c.id, archive.erasure_effect(e, b) kept
  WHERE c.table_id = (e).table_id AND b.rows > 0;
END;
