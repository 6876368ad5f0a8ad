// Which baselines are owed, and what became of the attempts to take them.
import type { RawBuilder } from "kysely";
import type { AuditError } from "../../model/errors.js";
import type { TableSettings } from "../../model/settings.js";
import type { Database, Queryable } from "../database/database.js";
import { rowsOf, secondsFromNow, valueOf } from "../database/expressions.js";
import { sql } from "../database/kysely.js";
import { openPartition } from "./captures.js";
import { type ArchivedTable, inGeneration } from "./tables.js";

export interface OwedBaseline {
  /** The first and last of a run of versions that each owe one. A baseline at or after the last settles them all. */
  from: number;
  to: number;
  /** The first baseline that there already is from `to` on. */
  existing: number | null;
  hasFailed: boolean;
}

/** The earliest that the table's current generation owes, unless it was found too large or is waiting for a retry. */
export async function owedBaseline(
  database: Queryable,
  table: ArchivedTable,
  onlyDue: boolean,
): Promise<OwedBaseline | null> {
  const [owed] = await rowsOf(
    database,
    sql<OwedBaseline>`
    WITH owing AS (
      SELECT version, version - row_number() OVER (ORDER BY version) AS run
      FROM archive.commits WHERE ${inGeneration(table)} AND owes_baseline),
    first_run AS (SELECT min(version) AS "from", max(version) AS "to" FROM owing GROUP BY run ORDER BY 1 LIMIT 1)
    SELECT first_run.*, (
      SELECT min(c.version) FROM archive.commits c JOIN archive.batches b ON b.commit_id = c.id AND b.is_baseline
      WHERE ${inGeneration(table)} AND c.version >= first_run."to") AS existing,
      t.baseline_error IS NOT NULL AS "hasFailed"
    FROM first_run, archive.tables t
    WHERE t.id = ${table.id} AND t.baseline_declined_rows IS NULL
      AND (NOT ${onlyDue} OR t.baseline_retry_at IS NULL OR t.baseline_retry_at <= now())`,
  );
  return owed ?? null;
}

/**
 * Under another `writerTimeZone`, rows that are already archived may read differently, and later changes would not
 * add up with them. So each run of captured versions owes a baseline at its end.
 */
export async function oweBaselinesForTimeZone(
  database: Queryable,
  table: ArchivedTable,
  old: TableSettings,
): Promise<void> {
  if ((old.writerTimeZone ?? "UTC") === (table.settings.writerTimeZone ?? "UTC")) return;
  if (!table.description.schema.fields.some(({ type }) => type === "timestamp")) return;
  await sql`
    UPDATE archive.commits c SET owes_baseline = true
    WHERE ${inGeneration(table)} AND status = 'captured' AND ${mayHaveBaseline(table)} AND NOT EXISTS (
      SELECT FROM archive.commits WHERE ${inGeneration(table)} AND version = c.version + 1 AND status <> 'pending')
  `.execute(database.db);
}

export async function newBatchId(database: Queryable): Promise<string> {
  return valueOf(database, sql<string>`nextval('archive.batch_ids')::text`);
}

/** The baseline at `version` stands for all that were owed from `from` to there. */
export async function settleBaselines(
  database: Queryable,
  table: ArchivedTable,
  from: number,
  version: number,
): Promise<void> {
  await database.db
    .updateTable("archive.commits")
    .set({ owes_baseline: false })
    .where(inGeneration(table))
    .where((eb) => eb.between("version", from, version))
    .where(sql<boolean>`owes_baseline`)
    .execute();
  await recordBaselineFailure(database, table, null, 0);
}

export async function declineBaseline(database: Queryable, table: ArchivedTable, rows: number): Promise<void> {
  await database.db
    .updateTable("archive.tables")
    .set({ baseline_declined_rows: rows, baseline_error: null, baseline_error_kind: null })
    .where("id", "=", table.id)
    .execute();
}

export async function recordBaselineFailure(
  database: Queryable,
  table: ArchivedTable,
  failure: AuditError | null,
  retryInSeconds: number,
): Promise<void> {
  await database.db
    .updateTable("archive.tables")
    .set({
      baseline_error: failure?.message ?? null,
      baseline_error_kind: failure?.kind ?? null,
      baseline_retry_at: failure && secondsFromNow(retryInSeconds),
    })
    .where("id", "=", table.id)
    .execute();
}

/** A baseline for which no version could be read whole need not wait, once there is a new version. */
export async function retryLostBaseline(database: Queryable, table: ArchivedTable): Promise<void> {
  await database.db
    .updateTable("archive.tables")
    .set({ baseline_retry_at: null })
    .where("id", "=", table.id)
    .where("baseline_error_kind", "=", "loss")
    .execute();
}

/** Makes the table's last version owe a baseline, from which replay is right whatever is missing before it. */
export async function oweBaseline(database: Queryable, table: ArchivedTable): Promise<void> {
  const { db } = database;
  const last = db.selectFrom("archive.commits").select(db.fn.max("version").as("version")).where(inGeneration(table));
  await db
    .updateTable("archive.commits")
    .set({ owes_baseline: true })
    .where(inGeneration(table))
    .where("version", "=", last)
    .where(mayHaveBaseline(table))
    .execute();
}

function mayHaveBaseline({ id }: ArchivedTable): RawBuilder<boolean> {
  return sql`ARRAY[generation, version, 1] > (SELECT archive.expired_through(${id}))`;
}

/** Stores the next baseline that a long history calls for, from the archive's own rows. False if none is due. */
export async function storeReplayedBaseline(
  database: Database,
  table: ArchivedTable,
  signal: AbortSignal,
): Promise<boolean> {
  // A partition that is made inside a long transaction would keep captures waiting.
  await openPartition(database, table);
  return database.transaction(
    (transaction) => valueOf(transaction, sql<boolean>`archive.shorten_replay(${table.id})`),
    signal,
  );
}
