// The schemas that a table has had at its source, which masks and erasures are followed through.
import { precededBy, type SchemaAt } from "../../model/column-lineage.js";
import { jsonText } from "../../model/json-text.js";
import type { SchemasAround } from "../../model/source.js";
import type { Queryable } from "../database/database.js";
import type { ArchivedTable } from "./tables.js";

export interface Place {
  generation: number;
  version: number;
}

/** Notes that the columns may have changed at these versions. */
export async function expectSchemas(
  database: Queryable,
  table: ArchivedTable,
  generation: number,
  versions: number[],
): Promise<void> {
  if (versions.length === 0) return;
  await database.query(
    `INSERT INTO archive.source_schemas (table_id, generation, version)
     SELECT $1, $2, unnest($3::bigint[]) ON CONFLICT DO NOTHING`,
    [table.id, generation, versions],
  );
}

/** Newest first. */
export function unreadSchemas(database: Queryable, table: ArchivedTable): Promise<Place[]> {
  return database.query(
    `SELECT generation, version FROM archive.source_schemas WHERE table_id = $1 AND NOT is_read
     ORDER BY generation DESC, version DESC`,
    [table.id],
  );
}

export async function saveSchemas(
  database: Queryable,
  table: ArchivedTable,
  { generation, version }: Place,
  { before, after }: SchemasAround,
): Promise<void> {
  await database.query(
    `UPDATE archive.source_schemas SET is_read = true, before = $4::text::jsonb, after = $5::text::jsonb
     WHERE (table_id, generation, version) = ($1, $2, $3)`,
    [table.id, generation, version, before && jsonText(before), jsonText(after)],
  );
}

/** The source no longer tells this schema, nor any before it. */
export async function giveUpSchemas(database: Queryable, table: ArchivedTable, upTo: Place): Promise<void> {
  await database.query(
    `UPDATE archive.source_schemas SET is_read = true
     WHERE table_id = $1 AND NOT is_read AND (generation, version) <= ($2, $3)`,
    [table.id, upTo.generation, upTo.version],
  );
}

/** The last version before `first` that has been looked at, or -1. */
export async function lastSeenBefore(database: Queryable, table: ArchivedTable, first: Place): Promise<number> {
  const [last] = await database.query<{ version: number | null }>(
    "SELECT max(version) AS version FROM archive.source_schemas WHERE (table_id, generation) = ($1, $2) AND version < $3 AND is_read",
    [table.id, first.generation, first.version],
  );
  return last?.version ?? -1;
}

/** Schemas of versions that are not archived. One with none only marks how far they have been looked at. */
export async function saveEarlierSchemas(
  database: Queryable,
  table: ArchivedTable,
  generation: number,
  seen: ({ version: number } & Partial<SchemasAround>)[],
): Promise<void> {
  await database.query(
    `INSERT INTO archive.source_schemas (table_id, generation, version, is_read, before, after)
     SELECT $1, $2, version, true, before, after
     FROM jsonb_to_recordset($3::text::jsonb) seen(version bigint, before jsonb, after jsonb) ON CONFLICT DO NOTHING`,
    [table.id, generation, jsonText(seen)],
  );
}

/** The table's schemas, after those that only its earlier names saw. */
export async function schemaTimeline(database: Queryable, table: ArchivedTable): Promise<SchemaAt[]> {
  let timeline = await ownTimeline(database, table.id);
  if ((table.twinOf ?? table.id) === table.id) return timeline;
  const elders = await database.query<{ id: number }>(
    "SELECT id FROM archive.tables WHERE twin_of = $2 AND id < $1 ORDER BY id DESC",
    [table.id, table.twinOf],
  );
  for (const { id } of elders) timeline = precededBy(await ownTimeline(database, id), timeline);
  return timeline;
}

/** Each schema from the version at which it was first seen, oldest first. What was archived stands in for a lost one. */
function ownTimeline(database: Queryable, tableId: number): Promise<SchemaAt[]> {
  return database.query(
    `WITH seen AS (
       SELECT s.generation, s.version + side.shift AS version, side.shift, side.schema, s.after IS NULL AS "isArchived"
       FROM archive.source_schemas s, LATERAL (VALUES (-1, s.before), (0, coalesce(s.after, (
         SELECT definition FROM archive.commits c JOIN archive.batches b ON b.commit_id = c.id
         JOIN archive.schemas d ON d.id = b.after_schema
         WHERE (c.table_id, c.generation, c.version) = (s.table_id, s.generation, s.version) LIMIT 1)))) side(shift, schema)
       WHERE s.table_id = $1 AND side.schema IS NOT NULL)
     SELECT generation, version, schema, "isArchived" FROM (
       SELECT *, lag(schema) OVER (ORDER BY generation, version, shift DESC) AS previous FROM seen) changes
     WHERE schema IS DISTINCT FROM previous ORDER BY generation, version, shift DESC`,
    [tableId],
  );
}
