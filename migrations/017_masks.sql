-- One Delta table can be archived under several names. They share this id, which is the first one's, and with it their
-- masks and erasures. It is null until the table is next enrolled.
ALTER TABLE archive.tables ADD COLUMN twin_of integer REFERENCES archive.tables;
CREATE INDEX tables_twins ON archive.tables (twin_of);
CREATE INDEX tables_location ON archive.tables (lower(location));
CREATE INDEX tables_storage ON archive.tables ((description ->> 'storageLocation'));
CREATE INDEX tables_delta_id ON archive.tables ((description ->> 'tableId'));

-- The versions at which a table's columns may have changed. Their schemas are read once the table has a mask or an
-- erasure, and show where values may have moved. They are the source's own, with no mask applied.
CREATE TABLE archive.source_schemas (
  table_id integer NOT NULL REFERENCES archive.tables,
  generation integer NOT NULL,
  version bigint NOT NULL,
  -- It stays without a schema where the source no longer told it.
  is_read boolean NOT NULL DEFAULT false,
  before jsonb,
  after jsonb,
  PRIMARY KEY (table_id, generation, version)
);

INSERT INTO archive.source_schemas (table_id, generation, version, is_read, after)
SELECT DISTINCT ON (t.id) t.id, c.generation, c.version, true, t.description -> 'schema'
FROM archive.tables t
JOIN archive.commits c ON (c.table_id, c.generation) = (t.id, t.generation)
WHERE NOT t.description_is_stale AND c.version = t.source_version
ORDER BY t.id;

INSERT INTO archive.source_schemas (table_id, generation, version)
SELECT c.table_id, c.generation, c.version
FROM archive.commits c
WHERE c.id IN (SELECT b.commit_id FROM archive.layout_starts s JOIN archive.batches b ON b.id = s.batch_id)
  OR c.status = 'pending'
    AND coalesce(c.operation, '') NOT IN ('UPDATE', 'DELETE', 'MERGE', 'OPTIMIZE', 'STREAMING UPDATE')
    AND c.parameters ->> 'mode' IS DISTINCT FROM 'Append'
ON CONFLICT DO NOTHING;

-- What an erasure withholds is now left out before rows are copied, and its columns are followed outside Postgres.
DROP FUNCTION IF EXISTS archive.erasure_effects, archive.withhold_erased, archive.erase_changes, archive.erase_commit,
  archive.erase_on_record, archive.erasure_effect, archive.subject_columns, archive.aliases, archive.blanking_plan;

-- A process that was started before the upgrade would store under its own masks. Without this, it can store nothing.
DROP FUNCTION IF EXISTS archive.record_batches(jsonb, jsonb);
