-- For `status` and `check`: each table's masks, and what tells whether older rows hold such columns in clear.
CREATE OR REPLACE VIEW audit.mask_state WITH (security_barrier) AS
SELECT
  t.name AS table_name,
  t.settings -> 'mask' AS mask,
  coalesce(t.settings -> 'held', '[]') AS held,
  coalesce(t.settings -> 'lifted', '[]') AS lifted,
  t.description -> 'schema' AS schema,
  t.sees_values,
  (
    SELECT coalesce(jsonb_agg(jsonb_build_object('from', renamed[1], 'to', renamed[2])), '[]')
    FROM archive.commits
    WHERE table_id = t.id AND renamed IS NOT NULL
  ) AS renames,
  (
    SELECT coalesce(jsonb_agg(
      jsonb_build_object('generation', generation, 'version', version, 'schema', after)
      ORDER BY generation, version), '[]')
    FROM archive.source_schemas
    WHERE table_id = t.id AND after IS NOT NULL
  ) AS source_schemas,
  ARRAY(SELECT columns[1] FROM archive.erasures WHERE table_id = t.id AND subjects IS NULL) AS erased_columns,
  (
    SELECT coalesce(jsonb_agg(s.definition), '[]')
    FROM archive.schemas s
    WHERE s.id IN (
        SELECT unnest(ARRAY[b.before_schema, b.after_schema])
        FROM archive.layout_starts start
        JOIN archive.batches b ON b.id = start.batch_id
        WHERE start.table_id = t.id)
      AND EXISTS (
        SELECT FROM archive.commits c
        JOIN archive.batches b ON b.commit_id = c.id
        WHERE c.table_id = t.id
          AND ARRAY[c.generation, c.version, b.is_baseline::integer] > (SELECT cut FROM archive.cuts WHERE table_id = t.id)
          AND (b.after_schema = s.id AND b.rows > coalesce(b.deleted, 0)
            OR b.before_schema = s.id AND b.deleted + b.updated > 0)
        -- Fence: the first such batch settles it, where a hashed join would read them all.
        OFFSET 0)
  ) AS stored_schemas,
  -- Release 0.1.0 left masked values in user metadata. Its entries are those before the first `table` entry.
  EXISTS (
    SELECT FROM archive.ledger l
    JOIN archive.commits c USING (table_id, generation, version)
    WHERE l.table_id = t.id AND l.position < upgrade.position AND l.kind IN ('capture', 'gap')
      AND c.user_metadata NOT IN ('', '[redacted]', '[erased]')
  ) AS has_unscrubbed_metadata,
  ARRAY(
    SELECT detail ->> 'column'
    FROM archive.ledger
    WHERE table_id = t.id AND position > upgrade.position AND kind = 'erasure' AND detail ? 'column'
  ) AS scrubbed_columns
FROM archive.visible_tables t,
  LATERAL (SELECT min(position) AS position FROM archive.ledger WHERE table_id = t.id AND kind = 'table') upgrade;
