// What one table's stored rows hash to, computed in this process. Memory grows with its commits, not with its changes.
import type { Transaction } from "../archive/database/database.js";
import type { HashedCommit } from "./hashed-commit.js";
import { arrayHash, LeafDigest, type Text, valuesHash } from "./ledger-hashes.js";
import { hashBlocks } from "./recompute-blocks.js";
import { erasureProblem, isExpired, PUT_BACK, remainder } from "./recompute-sealed.js";
import { eachRow, elements, hex, isOddTime, utc } from "./stored-text.js";

const FILING_PROBLEM = `CASE
  WHEN (b.commit_id, b.is_baseline) <> (c.id, false) THEN 'the changes of another version are filed under this one'
  WHEN ${isOddTime("committed_at")} OR ${isOddTime("settled_at")} OR array_lower(renamed, 1) <> 1
    OR 'null' IN (metrics, b.carry) THEN 'a value was given another form that hashes alike' END`;

/** Oldest first. */
export async function hashCommits(transaction: Transaction, tableId: number): Promise<HashedCommit[]> {
  const commits = new Map<Text, HashedCommit>();
  const columns = {
    id: "c.id",
    generation: "generation",
    version: "version",
    status: "status",
    gapReason: "gap_reason",
    settledAt: utc("settled_at"),
    whoAndWhen: elements(
      `fingerprint, ${utc("committed_at")}, operation, user_name, user_id, job_id, run_id, notebook_id, cluster_id`,
      "statement_id, metrics, renamed",
    ),
    salt: "salt",
    metadata: "to_jsonb(user_metadata)",
    parameters: "parameters",
    raw: "raw",
    sealed: hex("sealed_hash"),
    listed: remainder("c.id", "0", "sealed_hash"),
    filingProblem: FILING_PROBLEM,
    isExpired: `(${isExpired("false")})::text`,
  };
  const from =
    "archive.commits c LEFT JOIN archive.batches b ON b.id = c.id WHERE table_id = $1 ORDER BY generation, version";
  await eachRow(transaction, columns, from, tableId, (row) => {
    const { id, generation, version, status, gapReason, settledAt } = row;
    const own = valuesHash(row.salt, [row.metadata, row.parameters, row.raw]);
    const hash = arrayHash([generation, version, row.whoAndWhen, JSON.stringify(row.sealed ?? own)]);
    const place = { generation: Number(generation), version: Number(version) };
    const isPutBack = [row.salt, row.metadata, row.parameters, row.raw].some((text) => text !== null);
    const ofValues = row.isExpired === "true" ? (isPutBack ? PUT_BACK : null) : erasureProblem(row, own);
    commits.set(id, { id, ...place, status, gapReason, settledAt, hash, otherProblem: ofValues ?? row.filingProblem });
  });
  await hashBatches(transaction, tableId, commits);
  await hashBlocks(transaction, tableId, commits);
  return [...commits.values()];
}

const BATCHES = "archive.commits c JOIN archive.batches b ON b.commit_id = c.id";

function hashBatches(transaction: Transaction, tableId: number, commits: Map<Text, HashedCommit>): Promise<void> {
  const schema = (id: string): string => `(SELECT definition FROM archive.schemas WHERE id = ${id})`;
  const columns = {
    id: "b.id",
    commit: "c.id",
    isBaseline: "is_baseline::text",
    isExpired: `(${isExpired("is_baseline")})::text`,
    counts: `jsonb_strip_nulls(jsonb_build_object(
      'method', method, 'rows', rows, 'inserted', inserted, 'updated', updated, 'deleted', deleted,
      'table_rows', table_rows))`,
    shape: elements(schema("before_schema"), schema("after_schema"), "carry, key_columns, is_complete, seq_offset"),
    before: "before_schema",
    after: "after_schema",
    layout: `CASE WHEN carry IS NULL THEN ${elements("before_schema, after_schema, key_columns")} END`,
  };
  return eachRow(transaction, columns, `${BATCHES} WHERE c.table_id = $1`, tableId, (row) => {
    const commit = commits.get(row.commit);
    if (!commit) return;
    const kind = row.isBaseline === "true" ? "baseline" : "capture";
    const detail = {
      ...(JSON.parse(row.counts ?? "{}") as object),
      ...(kind === "capture" ? { commit: commit.hash } : {}),
      shape: arrayHash([row.shape]),
    };
    // A second batch of one kind matches no entry.
    const filing = { schemas: [row.before, row.after], layout: row.layout, isExpired: row.isExpired === "true" };
    commit[kind] = { id: row.id, detail: commit[kind] ? {} : detail, changes: new LeafDigest(), ...filing };
  });
}

/** Each erasure's digest, by its id. */
export async function hashErasures(transaction: Transaction, tableId: number): Promise<Map<Text, LeafDigest>> {
  const erasures = new Map<Text, LeafDigest>();
  const rule = { id: "id", rule: elements("id, columns, renames_seen, hashed, salt, subjects") };
  // JSON does not show where an array's subscripts start, and erasure reads `columns[1]`.
  const shifted = { shifted: "nullif(array_lower(columns, 1), 1)" };
  await eachRow(transaction, { ...rule, ...shifted }, "archive.erasures WHERE table_id = $1", tableId, (row) => {
    erasures.set(row.id, new LeafDigest(arrayHash(row.shifted === null ? [row.rule] : [])));
  });
  const listed = { id: "r.id", label: "concat(batch_id, ' ', seq)", remainder: hex("remainder") };
  const from = `archive.erasures r JOIN archive.erased ON erasure_id = r.id WHERE table_id = $1 ORDER BY r.id, batch_id, seq`;
  await eachRow(transaction, listed, from, tableId, (row) => erasures.get(row.id)?.add(row.label ?? "", row.remainder));
  return erasures;
}
