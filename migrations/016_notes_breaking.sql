-- Older builds can't work beside this one: they would take masks off, and write to the table of waivers.

-- The revision of the views and functions in src/archive/sql.
CREATE TABLE archive.definitions (revision integer NOT NULL);
INSERT INTO archive.definitions VALUES (0);

-- The table's rows after this version, or in this baseline. Null where that is not known.
ALTER TABLE archive.batches ADD COLUMN table_rows bigint;

-- A description now says whether the table's path hides commits.
UPDATE archive.tables SET description_is_stale = true WHERE source = 'storage';

ALTER TABLE archive.ledger
  DROP CONSTRAINT known_kind,
  ADD CONSTRAINT known_kind
    CHECK (kind IN ('settings', 'generation', 'capture', 'baseline', 'gap', 'erasure', 'unmask', 'waiver'));
CREATE INDEX ledger_gaps ON archive.ledger (table_id, generation, version) WHERE kind IN ('gap', 'waiver');
CREATE INDEX ledger_rules ON archive.ledger (table_id, position) WHERE kind IN ('settings', 'erasure', 'unmask');

-- What a person wrote with a ledger entry. The entry has its hash as `detail.note`.
CREATE TABLE archive.notes (
  table_id integer NOT NULL,
  position bigint NOT NULL,
  salt uuid NOT NULL,
  text text NOT NULL,
  PRIMARY KEY (table_id, position),
  FOREIGN KEY (table_id, position) REFERENCES archive.ledger
);

-- A gap's message is read from its ledger entry.
UPDATE archive.commits SET error = NULL WHERE status = 'gap';

-- Waivers become ledger entries. An archive that has any also has the trigger that chains an entry.
DO $$
DECLARE
  waiver record;
  place bigint;
BEGIN
  FOR waiver IN
    SELECT w.*, c.table_id, c.generation, c.version, gen_random_uuid() AS salt
    FROM archive.waivers w
    JOIN archive.commits c ON c.id = w.commit_id
    ORDER BY w.recorded_at, c.id
  LOOP
    INSERT INTO archive.ledger (table_id, generation, version, kind, detail)
    VALUES (waiver.table_id, waiver.generation, waiver.version, 'waiver', jsonb_build_object(
      'note', encode(archive.values_hash(waiver.salt, to_jsonb(waiver.reason)::text, NULL, NULL), 'hex'),
      'waived_at', archive.utc_text(waiver.recorded_at),
      'waived_by', waiver.recorded_by))
    RETURNING position INTO place;
    INSERT INTO archive.notes VALUES (waiver.table_id, place, waiver.salt, waiver.reason);
  END LOOP;
END $$;

-- A user's own view may rest on audit.waivers, so that is emptied until it is defined again, and not dropped.
CREATE OR REPLACE VIEW audit.waivers AS
SELECT NULL::text AS table_name, 0 AS generation, 0::bigint AS version, NULL::text AS reason, now() AS recorded_at,
  NULL::text AS recorded_by
WHERE false;
DROP TABLE archive.waivers;
