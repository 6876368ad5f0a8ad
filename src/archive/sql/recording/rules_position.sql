-- The last ledger entry that changed what may be stored of a table.
CREATE OR REPLACE FUNCTION archive.rules_position(of_table integer) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (
    SELECT position
    FROM archive.ledger
    WHERE table_id = of_table AND kind IN ('settings', 'erasure', 'unmask')
    ORDER BY position DESC
    LIMIT 1);
END $$;
