-- How far each table's values are gone. A batch's place is {generation, version, 1 for a baseline or 0}, and it has
-- expired if that is not past the cut. So an expiry keeps the baseline of its last version, and `forget` does not.
CREATE OR REPLACE VIEW archive.cuts AS
SELECT
  t.id AS table_id,
  coalesce(
    (SELECT ARRAY[generation, coalesce(version, -1), (kind = 'forget')::integer]
     FROM archive.ledger
     WHERE table_id = t.id AND kind IN ('expiry', 'forget')
     ORDER BY position DESC
     LIMIT 1),
    '{0, 0, 0}') AS cut,
  (SELECT kind = 'forget'
   FROM archive.ledger
   WHERE table_id = t.id AND kind IN ('forget', 'resume')
   ORDER BY position DESC
   LIMIT 1) IS TRUE AS is_forgotten
FROM archive.tables t;

CREATE OR REPLACE FUNCTION archive.expired_through(of_table integer) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (SELECT cut FROM archive.cuts WHERE table_id = of_table);
END $$;

CREATE OR REPLACE FUNCTION archive.is_forgotten(of_table integer) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (SELECT is_forgotten FROM archive.cuts WHERE table_id = of_table);
END $$;
