-- A batch and its period as one number, so that a run of batches is one range. Null for an id that no batch has.
CREATE OR REPLACE FUNCTION archive.batch_place(batch bigint, period smallint) RETURNS bigint
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN batch >> 48 = 0 THEN (period::bigint << 48) + batch END;
