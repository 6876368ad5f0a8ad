// How far each table is archived.
import type { Selectable } from "kysely";
import { pagesOf } from "../archive/database/cursor.js";
import type { Queryable, Transaction } from "../archive/database/database.js";
import { rowsOf } from "../archive/database/expressions.js";
import { sql } from "../archive/database/kysely.js";
import type { Tables } from "../archive/database/tables.generated.js";
import { unarchived } from "../archive/recording/coverage.js";
import { AuditError } from "../model/errors.js";
import { sameName } from "../model/schema.js";
import type { Answer, CaveatCode } from "./answer.js";
import { caveatsOf } from "./caveats.js";
import { type MaskState, maskStates } from "./mask-state.js";
import { listedTables } from "./tables.js";

/** For masked keys of maps and variants that were stored in clear. `check` reads them all. */
const CHANGES_TO_SEARCH = 100_000;
/** The others say what a table's settings or an erasure left out on purpose, which is no news to an operator. */
const OF_STATUS: CaveatCode[] = ["gap", "pending", "stale", "dropped"];

export type TableStatus = Selectable<Tables["audit.tables"]>;

/** `rows` and `tables` are both those of `audit.tables`. */
export interface StatusAnswer extends Answer {
  tables: TableStatus[];
  masks: MaskState[];
  /** By table. */
  openFindings: Map<string, number>;
  notifications: WaitingNotifications[];
  /** Those that are in force. */
  holds: { table: string; matter: string }[];
  /** What was to be watched and could not be enrolled. */
  unarchived: { name: string; error: string }[];
}

export interface WaitingNotifications {
  receiver: string;
  findings: number;
  since: Date;
  /** Of the latest attempt that failed. */
  error: string | null;
}

/** Of the tables that are named, or else of all. */
export async function askStatus(transaction: Transaction, typed: string[]): Promise<StatusAnswer> {
  const refused = await unarchived(transaction);
  const named = refused.find(({ name }) => typed.some((wanted) => sameName(name, wanted)));
  if (named) throw new AuditError("not_found", `${named.name} is not archived: ${named.error}`);
  const listed = await listedTables(transaction, typed);
  const names = typed.length > 0 ? listed.map(({ name }) => name) : [];
  const all = transaction.db.selectFrom("audit.tables").selectAll().orderBy("name");
  const query = names.length > 0 ? all.where("name", "in", names) : all;
  const tables = await query.execute();
  // A sound table costs no query, since there may be thousands.
  const unsound = new Set(
    tables.filter((t) => t.is_stale || t.pending || t.gaps || t.unjudged || t.generation !== 1).map(({ name }) => name),
  );
  const caveats = await caveatsOf(
    transaction,
    listed.filter(({ name }) => unsound.has(name)),
    { changes: {}, hasFindings: true },
  );
  const open = await rowsOf(
    transaction,
    sql<{
      name: string;
      open: number;
    }>`SELECT table_name AS name, count(*) AS open FROM audit.findings WHERE state = 'open' GROUP BY 1`,
  );
  return {
    caveats: caveats.filter(({ code }) => OF_STATUS.includes(code)),
    rows: pagesOf(transaction, query),
    tables,
    masks: await maskStates(transaction, names, CHANGES_TO_SEARCH),
    openFindings: new Map(open.map((row) => [row.name, row.open])),
    notifications: await waitingNotifications(
      transaction,
      listed.map(({ name }) => name),
    ),
    holds: await rowsOf(
      transaction,
      sql`SELECT table_name AS table, matter FROM audit.holds
        WHERE released_at IS NULL AND table_name = ANY (${listed.map(({ name }) => name)}) ORDER BY table_name, placed_at`,
    ),
    unarchived: typed.length > 0 ? [] : refused,
  };
}

export function waitingNotifications(database: Queryable, tables: string[]): Promise<WaitingNotifications[]> {
  return rowsOf(
    database,
    sql`SELECT receiver, count(*) AS findings, min(queued_at) AS since,
        (array_agg(error ORDER BY retry_at DESC) FILTER (WHERE error IS NOT NULL))[1] AS error
      FROM audit.notifications WHERE lower(table_name) IN (SELECT lower(unnest(${tables}::text[])))
      GROUP BY receiver ORDER BY receiver`,
  );
}
