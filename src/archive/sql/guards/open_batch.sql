-- Lets this transaction add rows to a batch, unless that is recorded. The transaction must then record it.
CREATE OR REPLACE FUNCTION archive.open_batch(batch bigint, in_period smallint) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF batch < 0 OR in_period < 0 OR EXISTS (SELECT FROM archive.batches WHERE id = batch) THEN
    RETURN false;
  END IF;

  INSERT INTO archive.open_batches VALUES (batch, in_period) ON CONFLICT DO NOTHING;
  PERFORM setval('archive.admitted_batch', batch * 32768 + in_period);
  RETURN true;
END $$;
