-- The database sets an entry's place, time, author and hash, so that a writer can't choose them.
CREATE OR REPLACE FUNCTION archive.chain_entry() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  head record;
BEGIN
  PERFORM archive.lock_ledger(NEW.table_id);
  SELECT position, hash INTO head
  FROM archive.ledger
  WHERE table_id = NEW.table_id
  ORDER BY position DESC
  LIMIT 1;

  NEW.position := coalesce(head.position, 0) + 1;
  NEW.recorded_at := now();
  NEW.recorded_by := archive.caller();
  NEW.hash := archive.entry_hash(head.hash, (SELECT name FROM archive.tables WHERE id = NEW.table_id), NEW);
  RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER chain BEFORE INSERT ON archive.ledger
  FOR EACH ROW EXECUTE FUNCTION archive.chain_entry();
