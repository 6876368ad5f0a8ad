-- audit.changes without the check of who is asking, for functions that make it themselves.
CREATE OR REPLACE VIEW archive.whole_changes AS
SELECT
  c.table_id, c.generation, c.version,
  b.seq_offset + x.seq AS seq,
  CASE x.op WHEN 'i' THEN 'insert' WHEN 'u' THEN 'update' WHEN 'd' THEN 'delete' WHEN 's' THEN 'snapshot' END AS op,
  x.key::jsonb,
  archive.whole_before(x.partial, x.before, x.after) AS before,
  x.after,
  CASE WHEN x.changed_columns IS NOT NULL THEN ARRAY(SELECT jsonb_array_elements_text(x.changed_columns::jsonb)) END
    AS changed_columns,
  CASE x.paired_by WHEN 'k' THEN 'key' WHEN 'r' THEN 'row_id' WHEN 'i' THEN 'inferred' END AS paired_by,
  c.committed_at, c.user_name, c.operation, c.user_id, c.job_id, b.is_baseline, x.seq AS batch_seq, k.first_seq
FROM archive.commits c
JOIN archive.batches b ON b.commit_id = c.id
JOIN archive.blocks k ON (k.batch_id, k.period) = (b.id, b.period),
  -- As in archive.stored_changes. With the blocks in the join, the planner can share a large batch among workers.
  LATERAL (
    SELECT
      k.first_seq - 1 + unnest(array_positions(array_fill(0, ARRAY[cardinality(k.ops)]), 0)) AS seq,
      unnest(k.ops) AS op, unnest(k.paired_by) AS paired_by, unnest(k.partial) AS partial, unnest(k.keys) AS key,
      unnest(k.changed_columns) AS changed_columns, unnest(k.before) AS before, unnest(k.after) AS after) x
-- A replayed baseline repeats what is listed before it, unless that has expired.
WHERE NOT b.is_baseline OR b.method NOT LIKE 'replay%'
  OR ARRAY[c.generation, c.version, 0] = (SELECT cut FROM archive.cuts WHERE table_id = c.table_id);
