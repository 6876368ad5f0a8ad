CREATE OR REPLACE FUNCTION archive.schema_id(wanted jsonb) RETURNS integer
LANGUAGE plpgsql STRICT AS $$
DECLARE
  wanted_hash bytea := archive.json_hash(wanted);
BEGIN
  IF NOT EXISTS (SELECT FROM archive.schemas WHERE hash = wanted_hash) THEN
    INSERT INTO archive.schemas (hash, definition) VALUES (wanted_hash, wanted) ON CONFLICT DO NOTHING;
  END IF;

  RETURN (SELECT id FROM archive.schemas WHERE hash = wanted_hash);
END $$;
