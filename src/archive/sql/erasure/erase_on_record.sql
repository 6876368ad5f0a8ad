-- Ends an erasure with its ledger entry.
CREATE OR REPLACE FUNCTION archive.erase_on_record(e archive.erasures, reason text) RETURNS void LANGUAGE sql
BEGIN ATOMIC
  INSERT INTO archive.ledger (table_id, generation, kind, detail, digest)
  SELECT t.id, t.generation, 'erasure',
    (SELECT jsonb_build_object('erasure', (e).id, 'reason', reason,
       'changes', count(*) FILTER (WHERE seq > 0), 'commits', count(*) FILTER (WHERE seq = 0))
     FROM archive.erased WHERE erasure_id = (e).id)
    || CASE WHEN (e).subjects IS NULL THEN jsonb_build_object('column', (e).columns[1])
       ELSE jsonb_build_object('identified_by', (e).columns) END,
    archive.erasure_digest(e)
  FROM archive.tables t WHERE t.id = (e).table_id;
END;
