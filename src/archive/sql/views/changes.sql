CREATE OR REPLACE VIEW audit.changes WITH (security_barrier) AS
SELECT
  t.name AS table_name, x.generation, x.version, x.seq, x.op, x.key, x.before, x.after, x.changed_columns,
  x.paired_by, x.committed_at, x.user_name, x.operation
FROM archive.visible_tables t
JOIN archive.whole_changes x ON x.table_id = t.id
WHERE t.sees_values;
