// Legal holds. While a table has one, under any of its names, nothing of it is erased, expired or forgotten.
import type { Database, Queryable } from "../archive/database/database.js";
import { jsonb, rowsOf, valueOf } from "../archive/database/expressions.js";
import { sql } from "../archive/database/kysely.js";
import { assertMigrated } from "../archive/database/migrate.js";
import type { ArchivedTable } from "../archive/recording/tables.js";
import { AuditError } from "../model/errors.js";
import { ownedTable } from "./owner.js";

const LONGEST_MATTER = 500;

export interface HoldRequest {
  table: string;
  matter: string;
}

export interface HoldResult {
  table: string;
  /** As the hold has it, which may be in another case than it was typed. */
  matter: string;
  /** The table's other matters that are in force. */
  others: string[];
}

interface Hold {
  position: number;
  matter: string;
}

/** An early look, which spares the work. The removal's own ledger entry takes the one that counts. */
export async function refuseHeld(database: Queryable, tables: ArchivedTable[]): Promise<void> {
  for (const { id } of tables) await valueOf(database, sql`archive.refuse_held(${id}, false)`);
}

/** Placing a hold that is in force changes nothing. */
export function placeHold(database: Database, request: HoldRequest): Promise<HoldResult & { isNew: boolean }> {
  return withHolds(database, request, "place a hold", async (transaction, table, own, result) => {
    const { id, generation } = table;
    if (!own)
      await valueOf(
        transaction,
        sql`archive.add_noted_entry(${id}, ${generation}, NULL, 'hold', '{}', ${result.matter})`,
      );
    return { ...result, isNew: !own };
  });
}

export function releaseHold(database: Database, request: HoldRequest): Promise<HoldResult> {
  return withHolds(database, request, "release a hold", async (transaction, table, own, result) => {
    if (!own) {
      const held = result.others.length > 0 ? `Its holds are for ${quotedMatters(result.others)}.` : "It has none.";
      throw new AuditError("not_found", `${table.name} has no hold for ${quotedMatters([result.matter])}. ${held}`);
    }
    await sql`INSERT INTO archive.ledger (table_id, generation, kind, detail)
      VALUES (${table.id}, ${table.generation}, 'release', ${jsonb({ hold: own.position })})`.execute(transaction.db);
    return result;
  });
}

export function quotedMatters(matters: string[]): string {
  return matters.map((matter) => JSON.stringify(matter)).join(", ");
}

/** It takes only the ledger's lock, which a running removal leaves free until its last step. */
async function withHolds<T>(
  database: Database,
  request: HoldRequest,
  verb: string,
  work: (transaction: Queryable, table: ArchivedTable, own: Hold | undefined, result: HoldResult) => Promise<T>,
): Promise<T> {
  const matter = request.matter.trim();
  if (!matter || matter.length > LONGEST_MATTER) {
    throw new AuditError(
      "usage",
      `--matter names the case on the record, so it must have 1 to ${LONGEST_MATTER} characters.`,
    );
  }
  await assertMigrated(database);
  return database.transaction(async (transaction) => {
    const table = await ownedTable(transaction, request.table, verb);
    await valueOf(transaction, sql`archive.lock_ledger(${table.id})`);
    const holds = await rowsOf(
      transaction,
      sql<Hold>`SELECT position, matter FROM archive.all_holds WHERE table_id = ${table.id} AND released_at IS NULL ORDER BY position`,
    );
    const own = holds.find((hold) => plainMatter(hold.matter) === plainMatter(matter));
    const others = holds.filter((hold) => hold !== own).map((hold) => hold.matter);
    return work(transaction, table, own, { table: table.name, matter: own?.matter ?? matter, others });
  });
}

function plainMatter(matter: string): string {
  return matter.normalize().toLowerCase().replace(/\s+/g, " ");
}
