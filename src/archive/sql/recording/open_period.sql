-- The partition that new changes go to, such as 20264 for the last quarter of 2026. It is made when first needed.
CREATE OR REPLACE FUNCTION archive.open_period() RETURNS smallint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  period smallint := to_char(now() AT TIME ZONE 'UTC', 'YYYYQ');
  part text := format('changes_%sq%s', period / 10, period % 10);
BEGIN
  IF to_regclass('archive.' || part) IS NOT NULL THEN
    RETURN period;
  END IF;

  PERFORM pg_advisory_xact_lock(hashtext('delta-audit period'), 0);
  IF EXISTS (SELECT FROM pg_tables WHERE schemaname = 'archive' AND tablename = part) THEN
    RETURN period;
  END IF;

  -- ATTACH does not wait for running captures, as CREATE TABLE ... PARTITION OF would.
  EXECUTE format('CREATE TABLE archive.%I (LIKE archive.changes INCLUDING ALL)', part);
  EXECUTE format('ALTER TABLE archive.changes ATTACH PARTITION archive.%I FOR VALUES IN (%s)', part, period);
  EXECUTE format('CREATE TRIGGER keep BEFORE TRUNCATE ON archive.%I EXECUTE FUNCTION archive.refuse_change()', part);
  RETURN period;
END $$;
