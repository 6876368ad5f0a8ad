-- The private tables. `audit`, made later, is the stable interface over them.
CREATE SCHEMA IF NOT EXISTS archive;

CREATE TABLE archive.tables (
  id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  name text NOT NULL,
  location text NOT NULL,
  source text NOT NULL,
  settings jsonb NOT NULL,
  -- What the source last said of the table: schema, declared key and retention.
  description jsonb NOT NULL,
  description_is_stale boolean NOT NULL DEFAULT false,
  key_columns text[] NOT NULL,
  -- Shows a changed DELTA_AUDIT_MASK_KEY, and does not reveal it.
  mask_key_check text,
  generation integer NOT NULL DEFAULT 1,
  enrolled_at timestamptz NOT NULL DEFAULT now(),
  last_polled_at timestamptz,
  source_version bigint,
  poll_error text,
  poll_error_kind text,
  baseline_error text,
  baseline_error_kind text,
  baseline_retry_at timestamptz,
  -- The table's size when `snapshot: auto` last found it too large.
  baseline_declined_rows bigint
);
CREATE UNIQUE INDEX tables_name ON archive.tables (lower(name));

CREATE TABLE archive.generations (
  table_id integer NOT NULL REFERENCES archive.tables,
  generation integer NOT NULL,
  first_version bigint NOT NULL,
  -- Later versions were committed while the table was watched.
  enrolled_version bigint NOT NULL,
  PRIMARY KEY (table_id, generation)
);

-- A version's diff takes its commit's id, and a baseline takes a fresh one.
CREATE SEQUENCE archive.batch_ids;

CREATE TABLE archive.commits (
  id bigint PRIMARY KEY DEFAULT nextval('archive.batch_ids'),
  version bigint NOT NULL,
  table_id integer NOT NULL,
  generation integer NOT NULL,
  fingerprint text,
  committed_at timestamptz,
  operation text,
  user_name text,
  user_id text,
  job_id text,
  run_id text,
  notebook_id text,
  cluster_id text,
  statement_id text,
  metrics jsonb,
  -- [from, to] of a RENAME COLUMN, which keys and masks follow.
  renamed text[],
  -- These three can hold row values, so they are hashed with a salt, and can be erased.
  user_metadata text,
  parameters jsonb,
  raw jsonb,
  salt uuid DEFAULT gen_random_uuid(),
  sealed_hash bytea,
  polled_at timestamptz NOT NULL DEFAULT now(),
  weight bigint,
  status text NOT NULL DEFAULT 'pending',
  gap_reason text,
  settled_at timestamptz,
  error text,
  error_kind text,
  attempts integer NOT NULL DEFAULT 0,
  retry_at timestamptz,
  -- The state after this version can't be replayed from earlier ones.
  owes_baseline boolean NOT NULL DEFAULT false,
  UNIQUE (table_id, generation, version),
  FOREIGN KEY (table_id, generation) REFERENCES archive.generations,
  CONSTRAINT known_status CHECK (status IN ('pending', 'captured', 'gap')),
  CONSTRAINT known_gap_reason CHECK (gap_reason IN ('vacuumed', 'log_expired', 'retention', 'dropped', 'skipped')),
  CONSTRAINT a_gap_has_a_reason CHECK ((status = 'gap') = (gap_reason IS NOT NULL)),
  CONSTRAINT settled_has_a_time CHECK ((status = 'pending') = (settled_at IS NULL))
);
CREATE INDEX commits_pending ON archive.commits (table_id, generation, version) WHERE status = 'pending';
CREATE INDEX commits_gaps ON archive.commits (table_id, generation, version) WHERE status = 'gap';
CREATE INDEX commits_owing ON archive.commits (table_id, generation, version) WHERE owes_baseline;
CREATE INDEX commits_renames ON archive.commits (table_id) WHERE renamed IS NOT NULL;

CREATE TABLE archive.schemas (
  id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  hash bytea NOT NULL UNIQUE,
  definition jsonb NOT NULL
);

-- One version's diff, or one baseline.
CREATE TABLE archive.batches (
  id bigint PRIMARY KEY,
  commit_id bigint NOT NULL REFERENCES archive.commits,
  rows bigint NOT NULL,
  -- A version can have a diff and a baseline. The later one's `seq` goes on from the earlier one's.
  seq_offset bigint NOT NULL,
  inserted bigint,
  updated bigint,
  deleted bigint,
  before_schema integer REFERENCES archive.schemas,
  after_schema integer REFERENCES archive.schemas,
  period smallint NOT NULL,
  is_baseline boolean NOT NULL,
  -- False where the `capture` setting left rows out.
  is_complete boolean NOT NULL,
  method text NOT NULL,
  key_columns text[] NOT NULL,
  -- How an unchanged row of the version before is written in this one: see archive.carry.
  carry jsonb,
  UNIQUE (commit_id, is_baseline)
);

-- Partitioned by the quarter in which a batch was captured, so that an old one can be moved or detached whole.
-- There is no foreign key, which would be checked for each row: the batch's digest covers that.
CREATE TABLE archive.changes (
  batch_id bigint NOT NULL,
  seq integer NOT NULL,
  -- These two only place the change in the key index. `verify` checks them against the batch and the key.
  table_id integer NOT NULL,
  key_number integer,
  period smallint NOT NULL,
  op "char" NOT NULL,
  paired_by "char",
  -- `before` holds only the columns that changed; the others are as in `after`.
  partial boolean NOT NULL,
  salt uuid,
  -- These two are JSON, kept as text: they are short to parse when read, and a COPY would parse each one.
  key text,
  changed_columns text,
  before jsonb,
  after jsonb,
  -- Stands in for the hash of the values once they are erased.
  sealed_hash bytea,
  PRIMARY KEY (batch_id, seq, period)
) PARTITION BY LIST (period);
-- On a hash, since a btree refuses long keys. Like jsonb equality, it takes 1.50 for 1.5. A key of one integer may be
-- filed by its number instead: neighbours then share a page, which halves the time of a large COPY.
CREATE INDEX changes_key ON archive.changes (table_id, coalesce(key_number, jsonb_hash(key::jsonb))) WHERE key IS NOT NULL;

CREATE TABLE archive.ledger (
  table_id integer NOT NULL REFERENCES archive.tables,
  generation integer NOT NULL,
  position bigint NOT NULL,
  version bigint,
  recorded_at timestamptz NOT NULL,
  kind text NOT NULL,
  recorded_by text NOT NULL,
  detail jsonb NOT NULL,
  digest bytea,
  hash bytea NOT NULL,
  PRIMARY KEY (table_id, position),
  CONSTRAINT known_kind CHECK (kind IN ('settings', 'generation', 'capture', 'baseline', 'gap', 'erasure'))
);

-- By name, since a skipped or refused table is not in archive.tables.
CREATE TABLE archive.coverage (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  name text NOT NULL,
  location text NOT NULL,
  state text NOT NULL,
  reason text,
  masks jsonb NOT NULL,
  started_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  ended_at timestamptz,
  CONSTRAINT known_state CHECK (state IN ('watched', 'skipped', 'refused', 'removed'))
);
CREATE UNIQUE INDEX coverage_current ON archive.coverage (lower(name)) WHERE ended_at IS NULL;
