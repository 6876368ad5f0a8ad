-- A table's latest `settings` entry, or a row of nulls.
CREATE OR REPLACE FUNCTION archive.last_settings(of_table integer) RETURNS archive.ledger
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (
    SELECT l
    FROM archive.ledger l
    WHERE table_id = of_table AND kind = 'settings'
    ORDER BY position DESC
    LIMIT 1);
END $$;
