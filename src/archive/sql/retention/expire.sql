-- Removes a table's oldest versions, and returns what went, or with no `apply` what would. With neither `before_time` nor
-- `before_version`, they are those past its `retain`. Only the owner may give one.
CREATE OR REPLACE FUNCTION archive.expire(
  of_table integer, before_time timestamptz, before_version bigint, reason text, apply boolean)
RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  t archive.tables;
  plan record;
  cut bigint[];
  detail jsonb;
  baseline jsonb;
  is_replayable boolean;
BEGIN
  IF num_nonnulls(before_time, before_version) > 0 AND NOT archive.is_owner(archive.caller()) THEN
    RAISE 'This user may only apply a table''s retain. To expire more, connect as the archive''s owner.' USING ERRCODE = 'DA403';
  END IF;
  PERFORM archive.lock_removal(of_table) WHERE apply;
  PERFORM archive.refuse_held(of_table, false);

  SELECT * INTO STRICT t FROM archive.tables WHERE id = of_table;
  IF before_version IS NULL THEN
    before_time := coalesce(before_time, archive.retained_since(t.settings), '-infinity');
  END IF;
  plan := archive.expiry_plan(t, before_time, before_version);
  IF plan.version IS NULL THEN
    RETURN to_jsonb(plan);
  END IF;
  cut := ARRAY[plan.generation, plan.version, 0];

  -- A capture and an erasure lock their commits too, so each is wholly before this or wholly after.
  IF apply THEN
    PERFORM
    FROM archive.commits
    WHERE table_id = t.id AND (generation, version) <= (plan.generation, plan.version)
      AND (generation, version) >= ((archive.expired_through(t.id))[1]::integer, (archive.expired_through(t.id))[2])
    ORDER BY id
    FOR NO KEY UPDATE;
  END IF;

  detail := archive.removable(t.id, cut) || jsonb_build_object('before', archive.utc_text(before_time));
  is_replayable := archive.can_replay(t, plan.generation, plan.version);
  IF apply THEN
    baseline := CASE WHEN is_replayable THEN archive.copy_baseline(t, plan.generation, plan.version) END;
    PERFORM archive.remove_through(t.id, cut);
    PERFORM archive.record_batches(baseline, '[{}]', '{}') WHERE baseline IS NOT NULL;
    PERFORM archive.record_cut(t.id, cut, detail, reason);
  END IF;
  RETURN detail || to_jsonb(plan) || jsonb_build_object('keeps_rows', is_replayable);
END $$;
