-- The blocks, taken apart. A condition on a block's own columns picks blocks only if it is given right here, so a join
-- goes through `LATERAL (… OFFSET 0)`.
CREATE OR REPLACE VIEW archive.stored_changes AS
SELECT
  batch_id, period, first_seq,
  -- Fence: the planner takes a series for 1,000 rows, and would have small queries compiled.
  first_seq - 1 + unnest(array_positions(array_fill(0, ARRAY[cardinality(ops)]), 0)) AS seq,
  unnest(ops) AS op,
  unnest(paired_by) AS paired_by,
  unnest(partial) AS partial,
  unnest(keys) AS key,
  unnest(changed_columns) AS changed_columns,
  unnest(before) AS before,
  unnest(after) AS after
FROM archive.blocks;
