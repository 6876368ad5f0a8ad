-- What `serve` keeps between restarts. Services, watches and leases are rebuilt from the config if they are lost.

-- A service is every process with one queuePrefix.
CREATE TABLE archive.services (
  name text PRIMARY KEY,
  -- Of the config that its schedulers follow, while replicas with an older one may still run.
  config_hash text NOT NULL,
  config jsonb NOT NULL,
  confirmed_at timestamptz NOT NULL DEFAULT now()
);

-- What a service does on a schedule: poll a table, expand a pattern, or verify. A conflict is only reported.
CREATE TABLE archive.watches (
  service text NOT NULL REFERENCES archive.services,
  kind text NOT NULL,
  name text NOT NULL,
  settings jsonb NOT NULL,
  -- Null until the table is enrolled with these settings. No version of it is captured meanwhile.
  table_id integer REFERENCES archive.tables,
  -- What a pattern matched when it was last expanded.
  matches jsonb,
  succeeded_at timestamptz,
  -- The first scheduled time after the last success.
  due_at timestamptz NOT NULL,
  retry_at timestamptz,
  failures integer NOT NULL DEFAULT 0,
  error text,
  PRIMARY KEY (service, kind, name),
  CONSTRAINT known_kind CHECK (kind IN ('table', 'pattern', 'conflict', 'verify'))
);

CREATE INDEX watches_table ON archive.watches (table_id);

-- Not by service, so that two services that watch one table take turns as well.
CREATE TABLE archive.leases (
  kind text NOT NULL,
  name text NOT NULL,
  holder uuid NOT NULL,
  expires_at timestamptz NOT NULL,
  PRIMARY KEY (kind, name)
);

-- A `retention` gap can be rescued until its files are vacuumed, so it holds up `safe-to-vacuum` unless it is listed here.
CREATE TABLE archive.waivers (
  commit_id bigint PRIMARY KEY REFERENCES archive.commits,
  reason text NOT NULL,
  recorded_at timestamptz NOT NULL DEFAULT now(),
  recorded_by text NOT NULL
);
