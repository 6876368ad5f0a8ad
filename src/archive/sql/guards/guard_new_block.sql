-- A block is added only to a batch that the same transaction goes on to record.
-- Fence: enable_seqscan keeps the look-up on the index, where a plan from a small archive would read every batch.
CREATE OR REPLACE FUNCTION archive.guard_new_block() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
BEGIN
  IF EXISTS (SELECT FROM archive.batches WHERE id = NEW.batch_id) THEN
    RAISE 'archive.blocks is append-only: batch % is recorded, and takes no more rows', NEW.batch_id
      USING ERRCODE = 'insufficient_privilege';
  END IF;
  INSERT INTO archive.open_batches VALUES (NEW.batch_id, NEW.period) ON CONFLICT DO NOTHING;

  -- A capture brings the slots of integer keys with it. Only Postgres has the hash of the others.
  NEW.slots := coalesce(NEW.slots, archive.slots_of(NEW.table_id, NEW.keys));
  RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER guard_new BEFORE INSERT ON archive.blocks
  FOR EACH ROW EXECUTE FUNCTION archive.guard_new_block();
