-- Finding one row's changes by the values of some of its columns.

CREATE TYPE archive.found_change AS (
  layout integer, version bigint, seq bigint, batch_id bigint, batch_seq integer, period smallint, op "char",
  before jsonb, after jsonb, changed_columns jsonb, was_wanted boolean, is_wanted boolean
);
