// Which baselines are owed, and what became of the attempts to take them.
import type { AuditError } from "../../model/errors.js";
import type { TableSettings } from "../../model/settings.js";
import type { Queryable } from "../database/database.js";
import type { ArchivedTable } from "./tables.js";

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
  const [owed] = await database.query<OwedBaseline>(
    `WITH owing AS (
       SELECT version, version - row_number() OVER (ORDER BY version) AS run
       FROM archive.commits WHERE (table_id, generation) = ($1, $2) AND owes_baseline),
     first_run AS (SELECT min(version) AS "from", max(version) AS "to" FROM owing GROUP BY run ORDER BY 1 LIMIT 1)
     SELECT first_run.*, (
       SELECT min(c.version) FROM archive.commits c JOIN archive.batches b ON b.commit_id = c.id AND b.is_baseline
       WHERE (c.table_id, c.generation) = ($1, $2) AND c.version >= first_run."to") AS existing,
       t.baseline_error IS NOT NULL AS "hasFailed"
     FROM first_run, archive.tables t
     WHERE t.id = $1 AND t.baseline_declined_rows IS NULL
       AND (NOT $3 OR t.baseline_retry_at IS NULL OR t.baseline_retry_at <= now())`,
    [table.id, table.generation, onlyDue],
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
  await database.query(
    `UPDATE archive.commits c SET owes_baseline = true
     WHERE (table_id, generation) = ($1, $2) AND status = 'captured' AND NOT EXISTS (
       SELECT FROM archive.commits later
       WHERE (later.table_id, later.generation, later.version) = ($1, $2, c.version + 1) AND later.status <> 'pending')`,
    [table.id, table.generation],
  );
}

export async function newBatchId(database: Queryable): Promise<string> {
  return (await database.query<{ id: string }>("SELECT nextval('archive.batch_ids')::text AS id"))[0]?.id ?? "";
}

/** The baseline at `version` stands for all that were owed from `from` to there. */
export async function settleBaselines(
  database: Queryable,
  table: ArchivedTable,
  from: number,
  version: number,
): Promise<void> {
  await database.query(
    `UPDATE archive.commits SET owes_baseline = false
     WHERE (table_id, generation) = ($1, $2) AND version BETWEEN $3 AND $4 AND owes_baseline`,
    [table.id, table.generation, from, version],
  );
  await recordBaselineFailure(database, table, null, 0);
}

export async function declineBaseline(database: Queryable, table: ArchivedTable, rows: number): Promise<void> {
  await database.query(
    "UPDATE archive.tables SET baseline_declined_rows = $2, baseline_error = NULL, baseline_error_kind = NULL WHERE id = $1",
    [table.id, rows],
  );
}

export async function recordBaselineFailure(
  database: Queryable,
  table: ArchivedTable,
  failure: AuditError | null,
  retryInSeconds: number,
): Promise<void> {
  await database.query(
    `UPDATE archive.tables SET baseline_error = $2, baseline_error_kind = $3,
       baseline_retry_at = CASE WHEN $2::text IS NOT NULL THEN now() + make_interval(secs => $4) END
     WHERE id = $1`,
    [table.id, failure?.message ?? null, failure?.kind ?? null, retryInSeconds],
  );
}

/** A baseline for which no version could be read whole need not wait, once there is a new version. */
export async function retryLostBaseline(database: Queryable, table: ArchivedTable): Promise<void> {
  const sql = "UPDATE archive.tables SET baseline_retry_at = NULL WHERE id = $1 AND baseline_error_kind = 'loss'";
  await database.query(sql, [table.id]);
}

/** Makes the table's last version owe a baseline, from which replay is right whatever is missing before it. */
export async function oweBaseline(database: Queryable, table: ArchivedTable): Promise<void> {
  await database.query(
    `UPDATE archive.commits SET owes_baseline = true WHERE (table_id, generation) = ($1, $2)
     AND version = (SELECT max(version) FROM archive.commits WHERE (table_id, generation) = ($1, $2))`,
    [table.id, table.generation],
  );
}
