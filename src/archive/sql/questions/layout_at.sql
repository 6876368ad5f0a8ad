-- The place in `layouts` of the one that holds the table's columns after a version.
CREATE OR REPLACE FUNCTION archive.layout_at(layouts archive.layout[], of_generation integer, at_version bigint)
RETURNS integer
LANGUAGE sql IMMUTABLE
RETURN (
  SELECT max(ordinality)::integer
  FROM unnest(layouts) WITH ORDINALITY
  WHERE generation = of_generation
    AND first_version <= at_version);
