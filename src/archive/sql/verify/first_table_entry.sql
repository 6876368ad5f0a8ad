-- A table's first `table` entry: made as it was enrolled, or else as its archive was upgraded from release 0.1.0.
-- That release's looser rules apply to the entries before it.
CREATE OR REPLACE FUNCTION archive.first_table_entry(of_table integer) RETURNS archive.ledger
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (
    SELECT l
    FROM archive.ledger l
    WHERE table_id = of_table AND kind = 'table'
    ORDER BY position
    LIMIT 1);
END $$;
