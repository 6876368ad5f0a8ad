-- Which column is which from one version to the next, for every question that follows a column.

-- The batches whose schema or key may differ from the version before. It spares a look-up from reading every commit.
CREATE TABLE archive.layout_starts (
  table_id integer NOT NULL,
  batch_id bigint NOT NULL,
  PRIMARY KEY (table_id, batch_id)
);

-- A run of versions that are stored alike, or one baseline. `before` and `after` map a column's id to its name, type
-- and place, the version that added it (`since`), and how this version changed its values' form (`carry`).
CREATE TYPE archive.layout AS (
  generation integer, first_version bigint, last_version bigint, is_baseline boolean, key_columns text[],
  before jsonb, after jsonb,
  -- Plans for archive.carry: from the previous layout's `after` to `before`, and from `before` to `after`.
  seam jsonb, carry jsonb
);
