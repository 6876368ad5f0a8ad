-- A period's changes, with each delete joined to the next insert of its key: as one update, or as nothing.
--
-- A key that is unique is deleted and inserted by turns, so its neighbours are the pair. Where it is not, and with no
-- key, only equal rows cancel: the first insert that follows takes the oldest delete. Nothing is joined across a version
-- whose changes are missing. `sought` narrows the answer to the keys of some rows of audit.changes.
CREATE OR REPLACE FUNCTION audit.net_changes_of(
  name text, from_time timestamptz, to_time timestamptz, of_generation integer, from_version bigint, to_version bigint,
  sought jsonb DEFAULT NULL)
RETURNS TABLE (
  table_name text, generation integer, version bigint, seq bigint, op text, key jsonb, before jsonb, after jsonb,
  changed_columns text[], paired_by text, committed_at timestamptz, user_name text, operation text, writer_kind text,
  job_id text, writers text[])
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
-- Fence: the planner's high estimates would have a small period compiled.
SET jit = off
SET work_mem = '64MB'
AS $$
#variable_conflict use_column
DECLARE
  t archive.tables := archive.readable_table(name);
  layouts archive.layout[] := archive.layouts(t);
  runs archive.run[] := ARRAY(
    SELECT r FROM audit.versions_in(t.name, from_time, to_time, of_generation, from_version, to_version) r);
  patterns text[] := (SELECT automation FROM archive.visible_tables WHERE id = t.id);
  key_ids integer[] := archive.key_ids(t, layouts);
  hidden_ids integer[] := archive.hidden_ids(t, layouts);
  noise_ids integer[] := archive.column_ids(layouts, ARRAY(SELECT jsonb_array_elements_text(t.settings -> 'noise')));
  -- What makes two rows the same row, and what makes them equal but for noise, both under the columns' latest names.
  telling jsonb := archive.latest_columns(layouts, ARRAY(
    SELECT DISTINCT id::integer FROM unnest(layouts) l, jsonb_object_keys(l.before || l.after) id
    WHERE id::integer <> ALL (noise_ids)));
  identifying jsonb := coalesce(archive.latest_columns(layouts, key_ids), telling, '{}');
  breaks archive.run[] := ARRAY(SELECT ROW(generation, first_version, 0)::archive.run FROM archive.missing_runs(t) ORDER BY 1);
BEGIN
  RETURN QUERY
  WITH sides AS MATERIALIZED (
    SELECT
      l.ordinality::integer AS place, is_before, side,
      -- Rows of one shape can be compared as they are stored.
      dense_rank() OVER (ORDER BY (
        SELECT jsonb_object_agg(c.key, c.value - '{carry, since, place}'::text[]) FROM jsonb_each(side) c)) AS shape,
      archive.pick_of(side, identifying) AS identity_pick,
      archive.pick_of(side, coalesce(telling, '{}')) AS telling_pick,
      archive.names_in(side, key_ids) AS key_names,
      archive.names_in(side, noise_ids) AS noise,
      archive.names_in(side, hidden_ids) AS hidden
    FROM unnest(layouts) WITH ORDINALITY l, LATERAL (VALUES (true, l.before), (false, l.after)) two(is_before, side)
  ),
  versions AS MATERIALIZED (
    SELECT
      l.ordinality::integer AS place, l.generation, c.*,
      archive.writer_kind(patterns, c.user_name, c.user_id) = 'automation' AS is_automation,
      width_bucket(ROW(l.generation, c.version, 0)::archive.run, breaks) AS stretch
    FROM unnest(layouts) WITH ORDINALITY l
    JOIN unnest(runs) r USING (generation),
      LATERAL (
        SELECT c.id, version, user_name, user_id, period, seq_offset, inserted, updated, deleted
        FROM archive.commits c, LATERAL (SELECT * FROM archive.batches WHERE id = c.id OFFSET 0) b
        WHERE (table_id, generation) = (t.id, l.generation)
          AND version BETWEEN greatest(l.first_version, r.first_version) AND least(l.last_version, r.last_version)
        -- Fence: only the commits that were asked for are read, and then only their changes.
        OFFSET 0) c
    WHERE NOT l.is_baseline
  ),
  wanted AS MATERIALIZED (
    SELECT archive.picked(stored, (identity_pick).others, (identity_pick).plan) AS identity
    FROM jsonb_to_recordset(sought) x(generation integer, version bigint, before jsonb, after jsonb),
      LATERAL (VALUES (true, x.before), (false, x.after)) two(is_before, stored)
    JOIN sides USING (is_before)
    WHERE place = archive.layout_at(layouts, x.generation, x.version)
  ),
  -- The deletes and inserts. The rows that went with a dropped generation are deletes by whoever created the next.
  events AS NOT MATERIALIZED (
    SELECT
      v.id AS commit_id, generation, version, seq_offset + x.seq AS seq, x.op, place, is_before, shape, noise, hidden,
      stretch, is_automation, x.stored,
      archive.picked(x.stored, (identity_pick).others, (identity_pick).plan) AS identity
    FROM (SELECT * FROM versions JOIN sides USING (place) WHERE CASE WHEN is_before THEN deleted ELSE inserted END > 0 OFFSET 0) v,
      LATERAL (
        SELECT seq, op, coalesce(after, before) AS stored
        FROM archive.stored_changes
        WHERE (batch_id, period) = (v.id, v.period) AND op = CASE WHEN is_before THEN 'd' ELSE 'i' END::"char"
        OFFSET 0) x

    UNION ALL

    SELECT
      v.id, generation, version, NULL, 'd', s.place, is_before, shape, noise, hidden, stretch, is_automation, gone,
      archive.picked(gone, (identity_pick).others, (identity_pick).plan)
    FROM archive.drops(t, runs) d
    JOIN versions v ON v.id = (successor).id
    JOIN sides s ON s.place = archive.layout_at(layouts, dropped, last_version) AND NOT is_before,
      audit.as_of(t.name, last_version, dropped) gone
    WHERE is_known
    -- Fence: each identity is picked once.
    OFFSET 0
  ),
  -- An erased change has no values, and is joined to nothing.
  neighbours AS (
    SELECT
      e.*,
      lag(op) OVER by_key AS earlier_op,
      lead(op) OVER by_key AS later_op,
      lag(commit_id) OVER by_key AS earlier_commit,
      lag(is_automation) OVER by_key AS earlier_is_automation,
      lag(place) OVER by_key AS earlier_place,
      lag(is_before) OVER by_key AS earlier_is_before,
      lag(shape) OVER by_key AS earlier_shape,
      lag(stored) OVER by_key AS earlier_stored
    -- Sorting by the hash first spares most comparisons of JSON.
    FROM (SELECT *, jsonb_hash(identity) AS hash FROM events) e
    WHERE key_ids IS NOT NULL AND stored IS NOT NULL AND (sought IS NULL OR identity IN (SELECT identity FROM wanted))
    WINDOW by_key AS (PARTITION BY hash, identity, stretch ORDER BY generation, version, op)
  ),
  -- Most of a rebuild ends here: an insert that is as the row was, and a delete that its insert stands for.
  remaining AS MATERIALIZED (
    SELECT *
    FROM neighbours
    WHERE op = earlier_op OR CASE op
      WHEN 'd' THEN later_op IS DISTINCT FROM 'i'
      ELSE (shape = earlier_shape AND hidden = '{}' AND CASE
        WHEN is_automation AND earlier_is_automation THEN stored - noise = earlier_stored - noise
        ELSE stored = earlier_stored
        END) IS NOT TRUE
      END
  ),
  not_unique AS MATERIALIZED (SELECT DISTINCT identity, stretch FROM remaining WHERE op = earlier_op),
  -- `balance` is deletes less inserts so far. Each new low below zero is an insert that had no delete to take.
  balanced AS (
    SELECT
      *,
      sum(CASE op WHEN 'd' THEN 1 ELSE -1 END) OVER by_row AS balance,
      count(*) FILTER (WHERE op = 'd') OVER by_row AS deletes
    FROM (
      SELECT e.*, likeness, jsonb_hash(likeness) AS hash
      FROM events e
      JOIN sides s USING (place, is_before),
        LATERAL (
          SELECT CASE
            WHEN key_ids IS NULL THEN identity
            ELSE archive.picked(stored, (telling_pick).others, (telling_pick).plan)
          END) but_for_noise(likeness)
      WHERE stored IS NOT NULL
        AND (key_ids IS NULL OR EXISTS (SELECT FROM not_unique))
        AND (key_ids IS NULL OR (identity, stretch) IN (SELECT * FROM not_unique))
        AND (sought IS NULL OR identity IN (SELECT identity FROM wanted))) rows
    WINDOW by_row AS (PARTITION BY hash, likeness, stretch ORDER BY generation, version, op, stored, seq ROWS UNBOUNDED PRECEDING)
  ),
  numbered AS (
    SELECT
      *,
      CASE
        WHEN op = 'd' THEN deletes
        WHEN balance >= least(0, min(balance) OVER earlier) THEN deletes - balance + least(0, min(balance) OVER earlier)
      END AS pair
    FROM balanced
    WINDOW earlier AS (
      PARTITION BY hash, likeness, stretch ORDER BY generation, version, op, stored, seq
      ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
  ),
  unjoined AS (
    SELECT commit_id, seq, op, place, is_before, stored
    FROM (
      SELECT
        *,
        pair IS NOT NULL AND count(*) OVER by_pair = 2 AND bool_and(hidden = '{}') OVER by_pair AND (
          noise_ids = '{}' OR bool_and(is_automation) OVER by_pair
          OR first_value(stored) OVER by_pair = last_value(stored) OVER by_pair) AS cancels
      FROM numbered
      WINDOW by_pair AS (PARTITION BY hash, likeness, stretch, pair)) pairs
    WHERE NOT cancels

    UNION ALL

    SELECT commit_id, seq, op, place, is_before, stored
    FROM remaining
    WHERE (op = 'd' OR earlier_op IS NULL) AND (identity, stretch) NOT IN (SELECT * FROM not_unique)

    UNION ALL

    SELECT commit_id, seq, op, place, is_before, stored
    FROM events
    WHERE stored IS NULL AND sought IS NULL AND EXISTS (SELECT FROM archive.erasures WHERE table_id = t.id)
  ),
  -- As in any update, `before` has the columns of the version before, and is compared in those of this one.
  joined AS (
    SELECT r.commit_id, r.earlier_commit, r.seq, r.place, old, r.stored, changed
    FROM remaining r
    JOIN sides s USING (place, is_before),
      LATERAL (
        SELECT CASE
          WHEN earlier_place = r.place THEN earlier_stored
          ELSE archive.carry_through(earlier_stored, array_remove(
            CASE WHEN earlier_is_before THEN (layouts[earlier_place]).carry END
              || archive.plans_between(layouts, earlier_place, r.place - 1) || (layouts[r.place]).seam,
            NULL))
        END
        -- Fence: each row is carried once.
        OFFSET 0) brought_forward(old),
      LATERAL (SELECT archive.carry(old, (layouts[r.place]).carry) OFFSET 0) in_new_columns(compared),
      LATERAL (
        SELECT ARRAY(
          SELECT c.value ->> 'name'
          FROM jsonb_each(s.side) c
          WHERE c.value ->> 'name' = ANY (s.hidden)
            OR coalesce(compared -> (c.value ->> 'name'), 'null') <> r.stored -> (c.value ->> 'name')
          ORDER BY (c.value ->> 'place')::integer)
        OFFSET 0) differing(changed)
    WHERE op = 'i' AND earlier_op = 'd' AND (identity, stretch) NOT IN (SELECT * FROM not_unique)
      AND changed <> '{}' AND NOT (is_automation AND earlier_is_automation AND changed <@ s.noise)
  ),
  net AS (
    SELECT
      commit_id, commit_id AS earlier_commit,
      -- A dropped table's rows are no stored changes, so they count down from -1.
      coalesce(seq, -row_number() OVER (PARTITION BY commit_id, seq IS NULL ORDER BY CASE WHEN seq IS NULL THEN stored::text END COLLATE "C")) AS seq,
      CASE op WHEN 'i' THEN 'insert' ELSE 'delete' END AS op,
      (SELECT jsonb_object_agg(k, stored -> k) FROM unnest(key_names) k WHERE stored IS NOT NULL) AS key,
      CASE op WHEN 'd' THEN stored END AS before,
      CASE op WHEN 'i' THEN stored END AS after,
      NULL::text[] AS changed_columns,
      NULL AS paired_by
    FROM unjoined
    JOIN sides USING (place, is_before)

    UNION ALL

    SELECT
      commit_id, earlier_commit, seq, 'update', (SELECT jsonb_object_agg(k, stored -> k) FROM unnest(key_names) k),
      old, stored, changed, 'key'
    FROM joined
    JOIN sides s ON s.place = joined.place AND NOT s.is_before

    UNION ALL

    SELECT a.id, a.id, x.seq, x.op, x.key, x.before, x.after, x.changed_columns, x.paired_by
    FROM (SELECT * FROM versions JOIN sides USING (place) WHERE updated > 0 AND NOT is_before OFFSET 0) a,
      LATERAL (
        SELECT *
        FROM archive.whole_changes w
        WHERE (w.table_id, w.generation, w.version, w.op) = (t.id, a.generation, a.version, 'update')
        -- Fence: only these commits' changes are read.
        OFFSET 0) x
    WHERE (is_automation AND x.changed_columns <@ noise) IS NOT TRUE
      AND (sought IS NULL OR (x.generation, x.version, x.seq) IN (
        SELECT * FROM jsonb_to_recordset(sought) o(generation integer, version bigint, seq bigint)))
  )
  SELECT
    t.name, a.generation, a.version, n.seq, n.op, n.key, n.before, n.after, n.changed_columns, n.paired_by,
    a.committed_at, a.user_name, a.operation,
    CASE WHEN 'manual' = ANY (kinds) THEN 'manual' WHEN 'unknown' = ANY (kinds) THEN 'unknown' ELSE 'automation' END,
    a.job_id,
    array_remove(ARRAY[nullif(first_writer, last_writer), last_writer], NULL)
  FROM net n,
    -- Fence: the planner can't know how many rows there are, so each looks its two commits up.
    LATERAL (SELECT * FROM archive.commits WHERE id = n.commit_id OFFSET 0) a,
    LATERAL (SELECT * FROM archive.commits WHERE id = n.earlier_commit OFFSET 0) e,
    LATERAL (
      SELECT
        coalesce(e.user_name, e.user_id),
        coalesce(a.user_name, a.user_id),
        ARRAY[archive.writer_kind(patterns, e.user_name, e.user_id), archive.writer_kind(patterns, a.user_name, a.user_id)]
    ) two(first_writer, last_writer, kinds)
  ORDER BY a.generation, a.version, n.seq;
END $$;
