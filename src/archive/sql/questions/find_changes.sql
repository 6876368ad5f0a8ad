-- The changes whose old or new row has the wanted values, in no order. Versions whose stored key is among the wanted
-- columns are found through the index; the others are read through.
CREATE OR REPLACE FUNCTION archive.find_changes(t archive.tables, layouts archive.layout[], wanted jsonb)
RETURNS SETOF archive.found_change
LANGUAGE plpgsql STABLE
-- Fence: compiling a look-up takes longer than running it.
SET jit = off
-- Fence: with stale statistics, as after a large capture, every table's commits would be scanned for one key.
SET enable_seqscan = off
-- Fence: the queries would be planned again for each layout.
SET plan_cache_mode = force_generic_plan
AS $$
#variable_conflict use_column
DECLARE
  l archive.layout;
  stored_as jsonb;
  earlier_stored_as jsonb;
  old_forms jsonb[];
  new_forms jsonb[];
  key_ids text[];
  keys jsonb[] := '{}';
  searches jsonb[] := '{}';
BEGIN
  FOR place IN 1 .. cardinality(layouts) LOOP
    l := layouts[place];
    -- Most layouts have the wanted columns as the one before has them.
    stored_as := (
      SELECT jsonb_agg(jsonb_build_array(
        l.key_columns, l.before -> id -> 'name', l.before -> id -> 'type', l.after -> id -> 'name', l.after -> id -> 'type'))
      FROM jsonb_object_keys(wanted) id);

    IF stored_as IS DISTINCT FROM earlier_stored_as THEN
      earlier_stored_as := stored_as;
      new_forms := archive.key_forms(wanted, l.after);
      old_forms := CASE WHEN l.before = l.after THEN new_forms ELSE archive.key_forms(wanted, l.before) END;
      key_ids := ARRAY(SELECT key FROM jsonb_each(l.after) WHERE value ->> 'name' = ANY (l.key_columns));
      key_ids := CASE WHEN key_ids <> '{}' AND wanted ?& key_ids AND l.before ?& key_ids THEN key_ids END;
      keys := keys || ARRAY(
        SELECT DISTINCT (
          SELECT jsonb_object_agg(name, form -> name) FROM unnest(key_ids) id, LATERAL (SELECT columns -> id ->> 'name') names(name))
        FROM (VALUES (l.before, old_forms), (l.after, new_forms)) sides(columns, forms), unnest(forms) form
        WHERE key_ids IS NOT NULL);
    END IF;

    CONTINUE WHEN old_forms = '{}' AND new_forms = '{}';
    searches := searches || jsonb_build_object(
      'place', place, 'generation', l.generation, 'first', l.first_version, 'last', l.last_version,
      'is_baseline', l.is_baseline, 'befores', old_forms, 'afters', new_forms, 'is_indexed', key_ids IS NOT NULL);
  END LOOP;

  RETURN QUERY
  WITH searched AS MATERIALIZED (
    SELECT *
    FROM jsonb_to_recordset(to_jsonb(searches)) s(
      place integer, generation integer, first bigint, last bigint, is_baseline boolean, befores jsonb[], afters jsonb[],
      is_indexed boolean)
  ),
  -- Fence: the index is searched once, and each change looks up its own commit, where a join might read all of the table's.
  filed AS MATERIALIZED (
    SELECT x, b.*
    FROM archive.changes_under(t.id, keys) x,
      LATERAL (
        SELECT c.generation, c.version, seq_offset, is_baseline
        FROM archive.batches
        JOIN archive.commits c ON c.id = commit_id
        WHERE (batches.id, batches.period, c.table_id) = (x.batch_id, x.period, t.id)
        OFFSET 0) b
  ),
  candidates AS (
    SELECT s.place, s.befores, s.afters, f.version, f.seq_offset, (f.x).*
    FROM filed f
    JOIN searched s USING (generation, is_baseline)
    WHERE s.is_indexed AND f.version BETWEEN s.first AND s.last

    UNION ALL

    SELECT s.place, s.befores, s.afters, c.version, b.seq_offset, x.*
    FROM searched s,
      -- Fence: only this layout's batches are read, and only rows that pass the cheap test reach has_form.
      LATERAL (
        SELECT id, version
        FROM archive.commits
        WHERE (table_id, generation) = (t.id, s.generation) AND version BETWEEN s.first AND s.last
        OFFSET 0) c,
      LATERAL (SELECT * FROM archive.batches WHERE (commit_id, is_baseline) = (c.id, s.is_baseline) OFFSET 0) b,
      LATERAL (
        SELECT *
        FROM archive.stored_changes
        WHERE (batch_id, period) = (b.id, b.period)
          AND (after @> ANY (s.afters) OR archive.whole_before(partial, before, after) @> ANY (s.befores))
        OFFSET 0) x
    WHERE NOT s.is_indexed
  )
  SELECT place, version, seq_offset + seq, batch_id, op, old, after, changed_columns::jsonb, was_wanted, is_wanted, key::jsonb, paired_by
  FROM candidates,
    LATERAL (SELECT archive.whole_before(partial, before, after) OFFSET 0) whole(old),
    LATERAL (SELECT archive.has_form(old, befores), archive.has_form(after, afters) OFFSET 0) sides(was_wanted, is_wanted)
  WHERE was_wanted OR is_wanted;
END $$;
