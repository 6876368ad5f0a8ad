// Enrolled tables: their settings, what their source says of them, and when they were watched.
import type { AuditError } from "../../model/errors.js";
import { jsonText } from "../../model/json-text.js";
import type { Rename } from "../../model/masks.js";
import type { Schema } from "../../model/schema.js";
import type { TableSettings } from "../../model/settings.js";
import type { TableDescription } from "../../model/source.js";
import type { Queryable } from "../database/database.js";

export interface ArchivedTable {
  id: number;
  name: string;
  generation: number;
  settings: TableSettings;
  description: TableDescription;
  descriptionIsStale: boolean;
  /** The configured key, else the declared one. */
  keyColumns: string[];
  maskKeyCheck: string | null;
  /** The table's latest version at the last poll. */
  sourceVersion: number | null;
  /** The same for every name that one Delta table is archived under. */
  twinOf: number | null;
  /** The last ledger entry that changed what may be stored. */
  rulesPosition: number;
}

const COLUMNS = `id, name, generation, settings, description, description_is_stale AS "descriptionIsStale",
  key_columns AS "keyColumns", mask_key_check AS "maskKeyCheck", source_version AS "sourceVersion", twin_of AS "twinOf",
  archive.rules_position(id) AS "rulesPosition"`;

/** The settings that decide what is stored. A change of one is a ledger entry. */
export const ON_THE_RECORD = [
  "location",
  "key",
  "mask",
  "lifted",
  "capture",
  "snapshot",
  "start",
  "acceptFilters",
  "writerTimeZone",
] as const;

export async function findTable(database: Queryable, name: string): Promise<ArchivedTable | null> {
  const sql = `SELECT ${COLUMNS} FROM archive.tables WHERE lower(name) = lower($1)`;
  return (await database.query<ArchivedTable>(sql, [name]))[0] ?? null;
}

export async function tableById(database: Queryable, id: number): Promise<ArchivedTable | null> {
  return (await database.query<ArchivedTable>(`SELECT ${COLUMNS} FROM archive.tables WHERE id = $1`, [id]))[0] ?? null;
}

export function tablesWhere(database: Queryable, condition: string, parameters: unknown[]): Promise<ArchivedTable[]> {
  return database.query(`SELECT ${COLUMNS} FROM archive.tables WHERE ${condition} ORDER BY id`, parameters);
}

export async function allTables(database: Queryable): Promise<ArchivedTable[]> {
  return database.query<ArchivedTable>(`SELECT ${COLUMNS} FROM archive.tables ORDER BY name`);
}

/** Makes the table's pending versions and its baseline due now. */
export async function endBackOff(database: Queryable, table: ArchivedTable): Promise<void> {
  await database.query(
    "UPDATE archive.tables SET baseline_retry_at = NULL WHERE id = $1 AND baseline_retry_at IS NOT NULL",
    [table.id],
  );
  await database.query(
    `UPDATE archive.commits SET retry_at = NULL WHERE id IN (
       SELECT id FROM archive.commits WHERE table_id = $1 AND status = 'pending' AND retry_at IS NOT NULL
       FOR NO KEY UPDATE SKIP LOCKED)`,
    [table.id],
  );
}

export async function saveDescription(
  database: Queryable,
  table: ArchivedTable,
  description: TableDescription,
): Promise<void> {
  await database.query(
    `UPDATE archive.tables SET description = $2::text::jsonb, description_is_stale = false, source = $3, key_columns = $4
     WHERE id = $1`,
    [table.id, jsonText(description), description.source, table.settings.key ?? description.primaryKey],
  );
}

export async function recordPoll(database: Queryable, table: ArchivedTable, failure: AuditError | null): Promise<void> {
  await database.query(
    `UPDATE archive.tables SET poll_error = $2, poll_error_kind = $3,
       last_polled_at = CASE WHEN $2::text IS NULL THEN now() ELSE last_polled_at END
     WHERE id = $1`,
    [table.id, failure?.message ?? null, failure?.kind ?? null],
  );
}

/** Of every generation, oldest first. */
export async function renamesOf(
  database: Queryable,
  table: ArchivedTable,
): Promise<(Rename & { generation: number; version: number })[]> {
  return database.query(
    `SELECT generation, version, renamed[1] AS "from", renamed[2] AS "to" FROM archive.commits
     WHERE table_id = $1 AND renamed IS NOT NULL ORDER BY generation, version`,
    [table.id],
  );
}

export async function archivedSchemas(database: Queryable, table: ArchivedTable): Promise<Schema[]> {
  const rows = await database.query<{ definition: Schema }>(
    `SELECT definition FROM archive.schemas WHERE id IN (
       SELECT b.after_schema FROM archive.commits c JOIN archive.batches b ON b.commit_id = c.id WHERE c.table_id = $1)`,
    [table.id],
  );
  return rows.map(({ definition }) => definition);
}
