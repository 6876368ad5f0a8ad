-- What decided which values were kept out when a version's rows were last stored. With no version, what decides it now.
CREATE OR REPLACE FUNCTION archive.masks_at(of_table integer, of_generation integer, at_version bigint) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
  stored_at bigint;
BEGIN
  IF at_version IS NOT NULL THEN
    SELECT coalesce(max(position), 0)
    INTO stored_at
    FROM archive.ledger
    WHERE (table_id, generation, version) = (of_table, of_generation, at_version) AND kind IN ('capture', 'baseline')
      -- Its rows are as they were stored before.
      AND detail ->> 'method' NOT LIKE 'replay%';
  END IF;

  RETURN (
    SELECT jsonb_build_array(
      (SELECT jsonb_object_agg(key, value) FROM jsonb_each(detail -> 'mask') WHERE value <> '"none"'),
      jsonb_path_query_array(coalesce(detail -> 'lifted', '[]'), '$[*] ? (@.rule != "")'))
    FROM archive.ledger
    WHERE table_id = of_table AND kind = 'settings' AND (position < stored_at) IS NOT FALSE
    ORDER BY position DESC
    LIMIT 1);
END $$;
