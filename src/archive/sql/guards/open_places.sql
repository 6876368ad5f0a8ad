-- The batches that this transaction has open. Only the condition of the trigger in guard_new_change may call this.
-- Fence: it is not immutable. Calling it so has Postgres work it out once for a statement, and not for each row.
CREATE OR REPLACE FUNCTION archive.open_places() RETURNS int8multirange
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT range_agg(int8range(place, place, '[]'))
    FROM archive.open_batches, archive.batch_place(batch_id, period) place
    WHERE place IS NOT NULL);
END $$;
