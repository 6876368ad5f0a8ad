// Storing a capture: rows, counts, status and ledger entry in one transaction, or its failure.
import type { EncodedChanges } from "../../model/changes.js";
import { RulesChangedError } from "../../model/errors.js";
import type { CommitText } from "../../model/scrub.js";
import { commitTextJson } from "./history.js";
import { BLOCK_COLUMNS, blockTuples } from "./block-tuples.js";
import type { StoredCommit } from "./commits.js";
import type { Database, Queryable, Transaction } from "../database/database.js";
import { anyOf, jsonb, onlyRow, valueOf } from "../database/expressions.js";
import { sql } from "../database/kysely.js";
import type { ArchivedTable } from "./tables.js";

interface PlacedChanges extends EncodedChanges {
  /** The partition of `archive.blocks` that they go to. */
  partition: number;
  /** Of the masks and erasures that they were encoded under. If there are newer ones, nothing is stored. */
  rulesPosition: number;
  /** What the commits' own text becomes, by their ids. */
  texts?: Map<number, CommitText>;
}

/** The partition of `archive.blocks` that a table's new changes go to. The schema's released name for it is `period`. */
export function openPartition(database: Queryable, table: ArchivedTable): Promise<number> {
  return valueOf(database, sql<number>`archive.open_partition(${table.id})`);
}

/** Stores the diffs of `commits`. False, with nothing stored, if one of them has been captured meanwhile. */
export async function storeDiffs(
  database: Database,
  table: ArchivedTable,
  commits: StoredCommit[],
  changes: PlacedChanges,
  signal: AbortSignal,
  lastCheck: (transaction: Queryable) => Promise<void> = () => Promise.resolve(),
): Promise<boolean> {
  const shared = await sharedColumns(database, changes, false);
  const isRead = changes.after !== null;
  const batches = changes.batches.map(({ id, rows, inserted, updated, deleted, tableRows, method }) => ({
    id,
    commit_id: id,
    rows,
    table_rows: tableRows ?? null,
    method: method ?? changes.method,
    ...(isRead ? { inserted, updated, deleted } : {}),
    is_complete: isRead && rows === inserted + updated + deleted,
  }));
  return database.transaction(async (transaction) => {
    if ((await lockCommits(transaction, commits)).includes("captured")) return false;
    await copyAndRecord(transaction, table, changes, shared, batches);
    await lastCheck(transaction);
    const seams = [commits[0]?.version, (commits.at(-1)?.version ?? 0) + 1];
    await valueOf(
      transaction,
      sql`archive.owe_baselines_at_seams(${table.id}, ${commits[0]?.generation ?? null}, ${seams}::bigint[])`,
    );
    return true;
  }, signal);
}

/** Stores the table's rows after `commit`. False, with nothing stored, if that version has a baseline by now. */
export async function storeBaseline(
  database: Database,
  table: ArchivedTable,
  commit: StoredCommit,
  changes: PlacedChanges,
  signal: AbortSignal,
): Promise<boolean> {
  const shared = await sharedColumns(database, changes, true);
  const batches = changes.batches.map(({ id, rows }) => ({
    id,
    commit_id: commit.id,
    rows,
    table_rows: rows,
    is_complete: true,
  }));
  return database.transaction(async (transaction) => {
    await lockCommits(transaction, [commit]);
    const taken = await transaction.db
      .selectFrom("archive.batches")
      .select("id")
      .where("commit_id", "=", commit.id)
      .where("is_baseline", "=", true)
      .executeTakeFirst();
    if (taken) return false;
    await copyAndRecord(transaction, table, changes, shared, batches);
    return true;
  }, signal);
}

/** Returns their statuses, which can't change until the transaction ends. */
async function lockCommits(transaction: Transaction, commits: StoredCommit[]): Promise<string[]> {
  const rows = await transaction.db
    .selectFrom("archive.commits")
    .select("status")
    .where("id", "=", anyOf(commits.map(({ id }) => id)))
    .orderBy("id")
    // FOR UPDATE would deadlock with another writer's foreign-key check.
    .forNoKeyUpdate()
    .execute();
  return rows.map(({ status }) => status);
}

async function copyAndRecord(
  transaction: Transaction,
  table: ArchivedTable,
  changes: PlacedChanges,
  shared: object,
  batches: object[],
): Promise<void> {
  const { lines, rulesPosition, texts = new Map<number, CommitText>() } = changes;
  const assertSameRules = async (): Promise<void> => {
    if (!(await valueOf(transaction, sql<boolean>`archive.rules_position(${table.id}) = ${rulesPosition}`)))
      throw new RulesChangedError();
  };
  if (lines) {
    // The rules are looked at this early too, since rows that are rolled back stay in Postgres's files for a while.
    await assertSameRules();
    await transaction.copyIn(BLOCK_COLUMNS, blockTuples(lines, { ...changes, tableId: table.id }));
  }
  const textsById = `{${[...texts].map(([id, text]) => `"${id}":${commitTextJson(text, {})}`).join(",")}}`;
  await valueOf(
    transaction,
    sql`archive.record_batches(${jsonb(shared)}, ${jsonb(batches)}, ${textsById}::text::jsonb)`,
  );
  // The ledger is locked by now, so no rule can come between this and the commit.
  await assertSameRules();
}

// Schemas are shared between tables, so they are stored before the transaction, where no one has to wait for them.
async function sharedColumns(database: Queryable, changes: PlacedChanges, isBaseline: boolean): Promise<object> {
  const { before, after, partition, method, keyColumns, carry } = changes;
  const schemas = await onlyRow(
    database,
    sql<object>`
    SELECT archive.schema_id(${jsonb(before)}) AS before_schema, archive.schema_id(${jsonb(after)}) AS after_schema`,
  );
  return { ...schemas, period: partition, method, carry, key_columns: keyColumns, is_baseline: isBaseline };
}
