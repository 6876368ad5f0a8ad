-- What an erasure is, and which stored values it takes. docs/privacy.md and docs/ledger.md describe it.

-- An erasure stays in force, so that no later capture stores what it removed.
CREATE TABLE archive.erasures (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  table_id integer NOT NULL REFERENCES archive.tables,
  -- The columns that identify a subject, or the path of the one column that is erased.
  columns text[] NOT NULL,
  -- How many of the table's renames those names come after.
  renames_seen integer NOT NULL,
  -- Which of a subject's columns had a hash mask.
  hashed boolean[],
  -- One for all of a table's erasures, so that a row is hashed once however many there are.
  salt uuid NOT NULL,
  -- A digest for each way that the subject's values are spelled. Null where a column is erased.
  subjects text[]
);
CREATE INDEX erasures_table ON archive.erasures (table_id);

-- Each change that an erasure altered, with a hash of what it left. A commit's own text is its batch's seq 0.
CREATE TABLE archive.erased (
  erasure_id bigint NOT NULL REFERENCES archive.erasures,
  batch_id bigint NOT NULL,
  seq integer NOT NULL,
  remainder bytea NOT NULL,
  PRIMARY KEY (erasure_id, batch_id, seq)
);
CREATE INDEX erased_change ON archive.erased (batch_id, seq, erasure_id);
