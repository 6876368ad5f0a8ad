-- Null stands for every version.
CREATE OR REPLACE FUNCTION archive.is_in_runs(runs archive.run[], of_generation integer, version bigint) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
  SELECT runs IS NULL OR EXISTS (
    SELECT FROM unnest(runs) WHERE generation = of_generation AND version BETWEEN first_version AND last_version)
$$;
