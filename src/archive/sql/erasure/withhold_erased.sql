-- Takes what was erased out of a batch that is copied and not yet recorded. It can't touch a recorded one.
-- Such a batch has no statistics, and a nested loop over it would take quadratic time.
CREATE OR REPLACE FUNCTION archive.withhold_erased(b archive.batches) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_nestloop = off SET jit = off AS $$
DECLARE
  e archive.erasures;
BEGIN
  IF EXISTS (SELECT FROM archive.batches WHERE id = b.id) THEN
    RAISE 'archive.changes is append-only: batch % is recorded', b.id USING ERRCODE = 'insufficient_privilege';
  END IF;
  FOR e IN
    SELECT min(id), table_id, columns, renames_seen, NULL::boolean[], salt, array_agg(subject) FILTER (WHERE subject IS NOT NULL)
    FROM archive.erasures LEFT JOIN LATERAL unnest(subjects) subject ON true
    WHERE table_id = (SELECT table_id FROM archive.commits WHERE id = b.commit_id)
    GROUP BY table_id, columns, renames_seen, salt, subjects IS NULL ORDER BY subjects IS NULL
  LOOP
    UPDATE archive.changes x SET (key, before, after) = (kept.key, kept.before, kept.after)
    FROM archive.erasure_effect(e, b) kept WHERE (x.batch_id, x.period, x.seq) = (b.id, b.period, kept.seq);
  END LOOP;
END $$;
