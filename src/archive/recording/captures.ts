// Storing a capture: rows, counts, status and ledger entry in one transaction, or its failure.
import type { EncodedChanges } from "../../model/changes.js";
import { type AuditError, RulesChangedError } from "../../model/errors.js";
import type { CommitText } from "../../model/scrub.js";
import { commitTextJson } from "./history.js";
import { CHANGE_COLUMNS, changeTuples } from "./change-tuples.js";
import type { StoredCommit } from "./commits.js";
import type { Database, Queryable, Transaction } from "../database/database.js";
import { jsonText } from "../../model/json-text.js";
import type { ArchivedTable } from "./tables.js";

interface PlacedChanges extends EncodedChanges {
  /** The partition of `archive.changes` that they go to. */
  period: number;
  /** Of the masks and erasures that they were encoded under. If there are newer ones, nothing is stored. */
  rulesPosition: number;
  /** What the commits' own text becomes, by their ids. */
  texts?: Map<number, CommitText>;
}

export async function openPeriod(database: Queryable): Promise<number> {
  return (await database.query<{ period: number }>("SELECT archive.open_period() AS period"))[0]?.period ?? 0;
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
    await transaction.query("SELECT archive.owe_baselines_at_seams($1, $2, $3::bigint[])", [
      table.id,
      commits[0]?.generation,
      seams,
    ]);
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
    const taken = await transaction.query("SELECT FROM archive.batches WHERE commit_id = $1 AND is_baseline", [
      commit.id,
    ]);
    if (taken.length > 0) return false;
    await copyAndRecord(transaction, table, changes, shared, batches);
    return true;
  }, signal);
}

/** Leaves the commits as they are, with the error and when to try again. One that another capture holds is left to it. */
export async function recordFailure(
  database: Queryable,
  commits: StoredCommit[],
  failure: AuditError,
  retryInSeconds: number,
): Promise<void> {
  await database.query(
    `UPDATE archive.commits
     SET error = $2, error_kind = $3, attempts = attempts + 1, retry_at = now() + make_interval(secs => $4)
     WHERE id IN (SELECT id FROM archive.commits WHERE id = ANY ($1::bigint[]) AND status = 'pending' FOR NO KEY UPDATE SKIP LOCKED)`,
    [commits.map(({ id }) => id), failure.message, failure.kind, retryInSeconds],
  );
}

/** Returns their statuses, which can't change until the transaction ends. */
async function lockCommits(transaction: Transaction, commits: StoredCommit[]): Promise<string[]> {
  // FOR UPDATE would deadlock with another writer's foreign-key check.
  const sql = "SELECT status FROM archive.commits WHERE id = ANY ($1::bigint[]) ORDER BY id FOR NO KEY UPDATE";
  const rows = await transaction.query<{ status: string }>(sql, [commits.map(({ id }) => id)]);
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
    const same = await transaction.query("SELECT WHERE archive.rules_position($1) = $2", [table.id, rulesPosition]);
    if (same.length === 0) throw new RulesChangedError();
  };
  if (lines) {
    // Rows that are rolled back stay in Postgres's files for a while.
    await assertSameRules();
    const ids = changes.batches.filter(({ rows }) => rows > 0).map(({ id }) => id);
    await transaction.query("SELECT archive.open_batches($1::bigint[], $2::smallint)", [ids, changes.period]);
    await transaction.copyIn(CHANGE_COLUMNS, changeTuples(lines, { ...changes, tableId: table.id }));
  }
  await transaction.query("SELECT archive.record_batches($1::text::jsonb, $2::text::jsonb, $3::text::jsonb)", [
    jsonText(shared),
    jsonText(batches),
    `{${[...texts].map(([id, text]) => `"${id}":${commitTextJson(text, {})}`).join(",")}}`,
  ]);
  // The ledger is locked by now, so no rule can come between this and the commit.
  await assertSameRules();
}

// Schemas are shared between tables, so they are stored before the transaction, where no one has to wait for them.
async function sharedColumns(database: Queryable, changes: PlacedChanges, isBaseline: boolean): Promise<object> {
  const [schemas] = await database.query<object>(
    "SELECT archive.schema_id($1::text::jsonb) AS before_schema, archive.schema_id($2::text::jsonb) AS after_schema",
    [changes.before && jsonText(changes.before), changes.after && jsonText(changes.after)],
  );
  const { period, method, keyColumns, carry } = changes;
  return { ...schemas, period, method, carry, key_columns: keyColumns, is_baseline: isBaseline };
}
