-- The changes of a batch that an erasure alters, as it leaves them. A subject goes from each side of a change that
-- holds it, so whatever added a row and whatever removed it go together.
CREATE OR REPLACE FUNCTION archive.erasure_effect(e archive.erasures, b archive.batches)
RETURNS TABLE (seq integer, key text, before jsonb, after jsonb) LANGUAGE plpgsql STABLE SET jit = off AS $$
DECLARE
  c archive.commits;
  was jsonb := (SELECT definition FROM archive.schemas WHERE id = b.before_schema);
  became jsonb := (SELECT definition FROM archive.schemas WHERE id = b.after_schema);
  old_names text[];
  new_names text[];
BEGIN
  IF e.subjects IS NULL THEN
    old_names := archive.aliases(e.table_id, e.columns[1]);
    was := archive.blanking_plan(was, NULL, old_names);
    became := archive.blanking_plan(became, NULL, old_names);
    IF was IS NULL AND became IS NULL THEN RETURN; END IF;
    RETURN QUERY
    SELECT x.seq, kept.key::text, kept.before, kept.after FROM archive.changes x,
    LATERAL (SELECT archive.blanked(x.key::jsonb, CASE x.op WHEN 'd' THEN was ELSE became END) AS key,
      archive.blanked(x.before, was) AS before, archive.blanked(x.after, became) AS after OFFSET 0) kept
    WHERE (x.batch_id, x.period) = (b.id, b.period)
      AND (kept.key, kept.before, kept.after) IS DISTINCT FROM (x.key::jsonb, x.before, x.after);
    RETURN;
  END IF;

  SELECT * INTO STRICT c FROM archive.commits WHERE id = b.commit_id;
  old_names := archive.subject_columns(e.table_id, e.columns, e.renames_seen, c.generation, c.version - 1, was);
  new_names := archive.subject_columns(e.table_id, e.columns, e.renames_seen, c.generation, c.version, became);
  RETURN QUERY
  SELECT x.seq, CASE WHEN coalesce(kept.before, kept.after) IS NOT NULL THEN x.key END,
    CASE WHEN kept.before IS NOT NULL AND kept.after IS NOT NULL THEN x.before ELSE kept.before END, kept.after
  FROM archive.changes x,
  LATERAL (SELECT CASE WHEN x.partial AND x.after IS NOT NULL THEN x.after || x.before ELSE x.before END AS before OFFSET 0) whole,
  LATERAL (SELECT
    CASE WHEN archive.subject_digest(e.salt, whole.before, old_names) = ANY (e.subjects) THEN NULL ELSE whole.before END AS before,
    CASE WHEN archive.subject_digest(e.salt, x.after, new_names) = ANY (e.subjects) THEN NULL ELSE x.after END AS after
    OFFSET 0) kept
  WHERE (x.batch_id, x.period) = (b.id, b.period)
    AND (kept.before IS NULL, kept.after IS NULL) <> (x.before IS NULL, x.after IS NULL);
END $$;
