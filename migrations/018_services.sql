-- The schedulers that are running. A service watches whatever any of its schedulers lists.
CREATE TABLE archive.schedulers (
  id uuid PRIMARY KEY,
  service text NOT NULL REFERENCES archive.services,
  config_hash text NOT NULL,
  config jsonb NOT NULL,
  started_at timestamptz NOT NULL,
  -- Unless it renews this, the others take it for dead.
  expires_at timestamptz NOT NULL
);

ALTER TABLE archive.services DROP config_hash, DROP config, DROP confirmed_at;

-- The hashes of the configs that list it.
ALTER TABLE archive.watches ADD listed_by text[] NOT NULL DEFAULT '{}';
