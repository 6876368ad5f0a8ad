-- The plans that carry a row from the `after` of one layout to the `after` of a later one.
CREATE OR REPLACE FUNCTION archive.plans_between(layouts archive.layout[], first integer, last integer)
RETURNS jsonb[]
LANGUAGE sql IMMUTABLE
RETURN ARRAY(
  SELECT plan
  FROM unnest(layouts[first + 1:last]) WITH ORDINALITY l,
    LATERAL (VALUES (l.seam, 0), (l.carry, 1)) plans(plan, step)
  WHERE plan IS NOT NULL
  ORDER BY l.ordinality, step);
