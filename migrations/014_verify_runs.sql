-- The service's scheduled runs of verify. Each is checked against the receipt of the last one that passed.
CREATE TABLE archive.verify_runs (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  finished_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  -- Null where the run passed.
  failure text,
  receipt text
);
