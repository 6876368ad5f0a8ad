-- The wanted row's changes up to a version, newest first, with their rows in the columns of that version. A delete and
-- an insert that are alone in their version count as an update, as they would have been under this key.
CREATE OR REPLACE FUNCTION archive.trail(
  t archive.tables,
  layouts archive.layout[],
  wanted jsonb,
  last integer,
  up_to bigint)
RETURNS SETOF archive.found_change
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  own archive.found_change[] := ARRAY(
    SELECT f
    FROM archive.find_changes(t, layouts[:last], wanted) f
    WHERE (layouts[f.layout]).generation = (layouts[last]).generation AND f.version <= up_to);
  -- For each layout, one plan that takes its old rows to the last, and one that takes its new rows there.
  from_before jsonb[];
  from_after jsonb[];
  onward jsonb;
BEGIN
  FOR place IN REVERSE last .. (SELECT coalesce(min(layout), last) FROM unnest(own)) LOOP
    from_after[place] := onward;
    from_before[place] := archive.followed_by((layouts[place]).carry, onward);
    onward := archive.followed_by((layouts[place]).seam, from_before[place]);
  END LOOP;

  RETURN QUERY
  WITH carried AS (
    SELECT f.*, archive.carry(f.after, from_after[f.layout]) AS new, archive.carry(f.before, from_before[f.layout]) AS old
    FROM unnest(own) f
  ),
  paired AS (
    SELECT
      *,
      count(*) FILTER (WHERE op = 'd') OVER same = 1 AND count(*) FILTER (WHERE op = 'i') OVER same = 1 AS is_pair,
      first_value(old) OVER (same ORDER BY op = 'd' DESC) AS deleted
    FROM carried
    WINDOW same AS (PARTITION BY version)
  )
  SELECT
    layout,
    version,
    seq,
    batch_id,
    op,
    CASE WHEN is_pair AND op = 'i' THEN deleted ELSE old END,
    new,
    changed_columns,
    was_wanted OR is_pair AND op = 'i',
    is_wanted,
    key,
    paired_by
  FROM paired
  WHERE NOT (is_pair AND op = 'd')
  ORDER BY version DESC, op = 's' DESC, seq DESC;
END $$;
