// `forget`: removes all of a table's values, under each of its names, and stops archiving it.
import type { Database, Transaction } from "../archive/database/database.js";
import { jsonb, onlyRow, valueOf } from "../archive/database/expressions.js";
import { sql } from "../archive/database/kysely.js";
import { assertMigrated } from "../archive/database/migrate.js";
import { commitsOf, lastCommit } from "../archive/recording/commits.js";
import { recordForgotten } from "../archive/recording/coverage.js";
import { lockEnrolment } from "../archive/recording/enrolment.js";
import { recordGaps } from "../archive/recording/history.js";
import { type ArchivedTable, tableById } from "../archive/recording/tables.js";
import { withTwins } from "../archive/recording/twins.js";
import { AuditError } from "../model/errors.js";
import { lockForErasure } from "./erase.js";
import { refuseHeld } from "./holds.js";
import { ownedTable, type OwnerRequest, reasonOf } from "./owner.js";
import { reclaimDisk, type Removable } from "./removal.js";

export interface Forgetting {
  table: string;
  /** `null` if it was forgotten before. */
  removed: Removable | null;
}

export async function forget(
  database: Database,
  request: OwnerRequest,
  signal?: AbortSignal,
): Promise<{ tables: Forgetting[]; disk: string | null }> {
  const reason = reasonOf(request);
  await assertMigrated(database);
  const tables = await database.transaction(async (transaction) => {
    const names = await namesOf(transaction, request, "forget a table");
    await refuseHeld(transaction, names);
    const cuts = [];
    for (const table of names) cuts.push(await removeAll(transaction, table, request.apply));
    // The ledgers are locked only now, so that a hold can be placed until the last moment.
    for (const cut of cuts) if (request.apply && cut.removed) await record(transaction, cut, reason);
    return cuts.map(({ table, removed }) => ({ table: table.name, removed }));
  }, signal);
  const removed = request.apply ? tables.flatMap((table) => table.removed ?? []) : [];
  return { tables, disk: await reclaimDisk(database, removed, signal) };
}

/** Lets a forgotten table be archived again, from its next version on. It returns the names that were forgotten. */
export async function resume(database: Database, request: OwnerRequest, signal?: AbortSignal): Promise<string[]> {
  const reason = reasonOf(request);
  await assertMigrated(database);
  return database.transaction(async (transaction) => {
    const forgotten = (await namesOf(transaction, request, "resume a table")).filter(({ isForgotten }) => isForgotten);
    if (forgotten.length === 0)
      throw new AuditError("not_found", `${request.table} is not forgotten, so there is nothing to resume.`);
    for (const { id, generation } of request.apply ? forgotten : []) {
      await valueOf(transaction, sql`archive.add_noted_entry(${id}, ${generation}, NULL, 'resume', '{}', ${reason})`);
    }
    return forgotten.map(({ name }) => name);
  }, signal);
}

async function namesOf(transaction: Transaction, request: OwnerRequest, verb: string): Promise<ArchivedTable[]> {
  const named = await ownedTable(transaction, request.table, verb);
  if (request.apply) {
    await valueOf(transaction, sql`archive.lock_removal(${named.id})`);
    await lockEnrolment(transaction, named.settings, named.description);
  }
  return (await withTwins(transaction, named)).toSorted((a, b) => a.id - b.id);
}

interface Cut extends Pick<Forgetting, "removed"> {
  table: ArchivedTable;
  place: number[];
}

async function removeAll(transaction: Transaction, known: ArchivedTable, apply: boolean): Promise<Cut> {
  if (apply) await lockForErasure(transaction, known);
  // A poll may have begun a generation before the lock.
  const table = (await tableById(transaction, known.id)) ?? known;
  const place = [table.generation, (await lastCommit(transaction, table))?.version ?? -1, 1];
  if (table.isForgotten) return { table, place, removed: null };
  const { removed } = await onlyRow(
    transaction,
    sql<{ removed: Removable }>`SELECT archive.removable(${table.id}, ${place}::bigint[]) AS removed`,
  );
  if (apply) await valueOf(transaction, sql`archive.remove_through(${table.id}, ${place}::bigint[])`);
  return { table, place, removed };
}

async function record(transaction: Transaction, { table, place, removed }: Cut, reason: string): Promise<void> {
  const pending = await commitsOf(transaction, table, { status: "pending" });
  await recordGaps(
    transaction,
    pending.map(({ id }) => id),
    "skipped",
    "The table was forgotten.",
  );
  await valueOf(transaction, sql`archive.record_cut(${table.id}, ${place}::bigint[], ${jsonb(removed)}, ${reason})`);
  await recordForgotten(transaction, table.settings);
  // A service then has to enrol it again, which it is refused.
  await transaction.db
    .updateTable("archive.watches")
    .set({ table_id: null })
    .where("table_id", "=", table.id)
    .execute();
}
