-- Changes are stored in blocks, and can expire. src/archive/database/released-changes.ts moves the rows that an archive
-- already has, and then drops their table.

-- Up to 250 consecutive changes of one batch, with an element for each in every array. An array of nothing but nulls
-- may be null itself. There is no foreign key: the batch's digest covers that.
CREATE TABLE archive.blocks (
  batch_id bigint NOT NULL,
  first_seq integer NOT NULL,
  table_id integer NOT NULL,
  period smallint NOT NULL,
  -- The salts come from the seed, or else are written out, 16 bytes each: see archive.salts_of.
  seed uuid DEFAULT gen_random_uuid(),
  salts bytea,
  ops "char"[] NOT NULL,
  paired_by "char"[],
  -- `before` holds only the columns that changed; the others are as in `after`.
  partial boolean[] NOT NULL,
  -- These two are JSON, kept as the text that the ledger has hashed.
  keys text[],
  changed_columns text[],
  before jsonb[],
  after jsonb[],
  -- Stands in for the hash of a change's values once they are erased.
  sealed_hashes bytea[],
  -- Where the key index files the block: see archive.slots_of.
  slots integer[],
  PRIMARY KEY (batch_id, first_seq, period)
) PARTITION BY LIST (period);
-- A pending list makes a load no faster, and every look-up would have to read it.
CREATE INDEX blocks_key ON archive.blocks USING gin (slots) WITH (fastupdate = off);

-- The cut that a transaction is removing values up to, and has yet to record. No row of it is ever committed.
CREATE UNLOGGED TABLE archive.expiring (table_id integer PRIMARY KEY, cut bigint[] NOT NULL);

ALTER TABLE archive.ledger
  DROP CONSTRAINT known_kind,
  ADD CONSTRAINT known_kind CHECK (kind IN (
    'settings', 'generation', 'capture', 'baseline', 'gap', 'erasure', 'unmask', 'waiver', 'table', 'coverage',
    'finding', 'review', 'expiry', 'forget', 'resume', 'hold', 'release'));
CREATE INDEX ledger_cuts ON archive.ledger (table_id, position) WHERE kind IN ('expiry', 'forget', 'resume');
CREATE INDEX ledger_holds ON archive.ledger (table_id, position) WHERE kind IN ('hold', 'release');
CREATE INDEX ledger_rewrites ON archive.ledger (table_id, position) WHERE kind IN ('erasure', 'expiry', 'forget');

ALTER TABLE archive.coverage
  DROP CONSTRAINT known_reason_code,
  ADD CONSTRAINT known_reason_code CHECK (reason_code IN ('vanished', 'unlisted', 'forgotten'));

ALTER TYPE archive.found_change
  DROP ATTRIBUTE batch_seq, DROP ATTRIBUTE period, ADD ATTRIBUTE key jsonb, ADD ATTRIBUTE paired_by "char";

-- A run of schema changes, for a row that is stored before it: the members that go or are written anew, the nulls that
-- it gains, and a plan for archive.carry that gives the rest.
CREATE TYPE archive.carry_run AS (version bigint, dropped text[], added jsonb, plan jsonb);

DO $$
DECLARE
  found_name text;
BEGIN
  -- Postgres's own pglz takes as little disk, and twice as long to load.
  IF (SELECT 'lz4' = ANY (enumvals) FROM pg_settings WHERE name = 'default_toast_compression') THEN
    ALTER TABLE archive.blocks
      ALTER keys SET COMPRESSION lz4, ALTER changed_columns SET COMPRESSION lz4, ALTER before SET COMPRESSION lz4,
      ALTER after SET COMPRESSION lz4, ALTER salts SET STORAGE external, ALTER slots SET STORAGE external;
  END IF;

  -- Found only when the table is dropped, it would keep the archive closed.
  SELECT v.oid::regclass INTO found_name
  FROM pg_partition_tree('archive.changes')
  JOIN pg_depend ON refobjid = relid AND classid = 'pg_rewrite'::regclass
  JOIN pg_rewrite r ON r.oid = objid
  JOIN pg_class v ON v.oid = ev_class
  WHERE v.oid::regclass::text NOT IN ('archive.whole_changes', 'archive.own_grants');
  IF FOUND THEN
    RAISE 'The view % reads the private table archive.changes, which this upgrade replaces. Drop the view, or have it read audit.changes, and migrate again.',
      found_name USING ERRCODE = 'DA409';
  END IF;

  -- Whoever may read the stored changes sees every table in `audit`, and goes on doing so.
  FOR found_name IN
    SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
    FROM pg_class, aclexplode(relacl)
    WHERE oid = 'archive.changes'::regclass AND privilege_type = 'SELECT' AND grantee <> relowner
  LOOP
    EXECUTE format('GRANT SELECT ON archive.blocks TO %s', found_name);
  END LOOP;
END $$;

DROP TRIGGER IF EXISTS guard ON archive.changes;
DROP FUNCTION IF EXISTS archive.change_leaf, archive.leaf_groups, archive.key_number, archive.guard_change, archive.open_period,
  archive.carry_plans, archive.replayed, archive.identify_columns;

-- A process that was started before the upgrade must fail, and not erase from a table that nothing reads.
ALTER TABLE archive.changes RENAME TO released_changes;
