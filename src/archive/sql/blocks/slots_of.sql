-- Keeps the tables' slots apart, since they share one index.
CREATE OR REPLACE FUNCTION archive.slot_in(of_table integer, number bigint) RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (number % 2147483647)::integer # (of_table * 2654435761 % 2147483647)::integer;

-- Where the index files a block with these keys, in order. src/model/slots.ts has its twin.
--
-- A key of one integer goes by its number, and any other by its hash. Where the block has at least 16 of a run of 64
-- numbers, the run stands for them: a load in key order then costs the index next to nothing, and a look-up meets at
-- most three such blocks in vain for each that it needs.
CREATE OR REPLACE FUNCTION archive.slots_of(of_table integer, keys text[]) RETURNS integer[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
  RETURN (
    WITH read AS MATERIALIZED (
      SELECT key, CASE
        WHEN right(key, 2) <> '"}' AND key ~ '^[^,]*: ?-?[0-9]{1,15}}$' THEN rtrim(split_part(key, ':', -1), '}')::bigint
        END AS number
      FROM unnest(keys) key
      WHERE key IS NOT NULL
    )
    SELECT array_agg(DISTINCT archive.slot_in(of_table, filed))
    FROM (
      SELECT jsonb_hash(key::jsonb) FROM read WHERE number IS NULL
      UNION ALL
      SELECT unnest(CASE WHEN cardinality(numbers) >= 16 THEN ARRAY[~run] ELSE numbers END)
      FROM (SELECT number >> 6 AS run, array_agg(DISTINCT number) AS numbers FROM read WHERE number IS NOT NULL GROUP BY 1) runs
    ) each_way(filed));
END $$;
