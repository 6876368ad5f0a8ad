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
BEGIN
  RETURN QUERY
  WITH carried AS (
    SELECT
      f.*,
      archive.carry_through(f.after, plans) AS new,
      archive.carry_through(archive.carry(f.before, (layouts[f.layout]).carry), plans) AS old
    FROM archive.find_changes(t, layouts[:last], wanted) f,
      archive.plans_between(layouts, f.layout, last) plans
    WHERE (layouts[f.layout]).generation = (layouts[last]).generation
      AND f.version <= up_to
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
    batch_seq,
    period,
    op,
    CASE WHEN is_pair AND op = 'i' THEN deleted ELSE old END,
    new,
    changed_columns,
    was_wanted OR is_pair AND op = 'i',
    is_wanted
  FROM paired
  WHERE NOT (is_pair AND op = 'd')
  ORDER BY version DESC, op = 's' DESC, seq DESC;
END $$;
