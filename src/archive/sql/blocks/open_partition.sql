-- A partition holds what was captured in one quarter: 20264 is the last of 2026. Tables with `retain` are kept apart by
-- how many quarters that is, so that a partition's blocks expire together. Those have ids below zero.
CREATE OR REPLACE FUNCTION archive.partition_name(period smallint) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN CASE
  WHEN period >= 0 THEN 'blocks_' || period / 10 || 'q' || period % 10
  ELSE 'blocks_' || 2024 + -period / 512 || 'q' || -period / 128 % 4 + 1 || '_kept_' || -period % 128
END;

CREATE OR REPLACE FUNCTION archive.make_partition(period smallint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  part text := archive.partition_name(period);
BEGIN
  IF to_regclass('archive.' || part) IS NOT NULL THEN
    RETURN;
  END IF;

  PERFORM pg_advisory_xact_lock(hashtext('delta-audit period'), 0);
  IF EXISTS (SELECT FROM pg_tables WHERE schemaname = 'archive' AND tablename = part) THEN
    RETURN;
  END IF;

  -- ATTACH does not wait for running captures, as CREATE TABLE ... PARTITION OF would.
  EXECUTE format('CREATE TABLE archive.%I (LIKE archive.blocks INCLUDING ALL)', part);
  EXECUTE format('ALTER TABLE archive.blocks ATTACH PARTITION archive.%I FOR VALUES IN (%s)', part, period);
  EXECUTE format('CREATE TRIGGER keep BEFORE TRUNCATE ON archive.%I EXECUTE FUNCTION archive.refuse_change()', part);
END $$;

-- The partition that a table's new blocks go to. It is made when first needed.
CREATE OR REPLACE FUNCTION archive.open_partition(of_table integer) RETURNS smallint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  period smallint := to_char(now() AT TIME ZONE 'UTC', 'YYYYQ');
  quarters integer := (
    SELECT ceil(extract(epoch FROM archive.retention(settings)) / extract(epoch FROM interval '1 year') * 4)
    FROM archive.tables
    WHERE id = of_table);
BEGIN
  IF quarters < 128 AND period / 10 BETWEEN 2024 AND 2087 THEN
    period := -(((period / 10 - 2024) * 4 + period % 10 - 1) * 128 + quarters);
  END IF;
  PERFORM archive.make_partition(period);
  RETURN period;
END $$;
