// What one table's stored rows hash to, computed in this process. Memory grows with its commits, not with its changes.
import type { Transaction } from "../database/database.js";
import { arrayHash, keyNumber, LeafDigest, type Text, valuesHash } from "./ledger-hashes.js";
import { eachRow, elements, hex, utc } from "./stored-text.js";

export interface HashedCommit {
  id: Text;
  generation: number;
  version: number;
  status: Text;
  gapReason: Text;
  settledAt: Text;
  hash: string;
  /** What is wrong beyond its digests: with what an erasure left, or with where a change is filed. */
  otherProblem: string | null;
  capture?: HashedBatch;
  baseline?: HashedBatch;
}

export interface HashedBatch {
  id: Text;
  /** As its ledger entry should have it. */
  detail: Record<string, unknown>;
  changes: LeafDigest;
}

// An erasure that is not in the ledger is a problem of its own, so any of the table's may vouch here.
const remainder = (batch: string, seq: string, sealed: string): string =>
  `CASE WHEN ${sealed} IS NOT NULL THEN (
     SELECT ${hex("l.remainder")} FROM archive.erased l JOIN archive.erasures r ON r.id = l.erasure_id
     WHERE r.table_id = $1 AND (l.batch_id, l.seq) = (${batch}, ${seq}) ORDER BY r.id DESC LIMIT 1) END`;

function erasureProblem({ sealed, listed }: { sealed: Text; listed: Text }, own: Text): string | null {
  if (sealed === null) return null;
  if (listed === null) return "values were erased with no record of it";
  return listed === own ? null : "what an erasure left was altered";
}

/** Oldest first. */
export async function hashCommits(transaction: Transaction, tableId: number): Promise<HashedCommit[]> {
  const commits = new Map<Text, HashedCommit>();
  const columns = {
    id: "id",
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
  };
  const from = "archive.commits c WHERE table_id = $1 ORDER BY generation, version";
  await eachRow(transaction, columns, from, tableId, (row) => {
    const { id, generation, version, status, gapReason, settledAt } = row;
    const own = valuesHash(row.salt, [row.metadata, row.parameters, row.raw]);
    const hash = arrayHash([generation, version, row.whoAndWhen, JSON.stringify(row.sealed ?? own)]);
    const place = { generation: Number(generation), version: Number(version) };
    commits.set(id, { id, ...place, status, gapReason, settledAt, hash, otherProblem: erasureProblem(row, own) });
  });
  await hashBatches(transaction, tableId, commits);
  await hashChanges(transaction, tableId, commits);
  return [...commits.values()];
}

const BATCHES = "archive.commits c JOIN archive.batches b ON b.commit_id = c.id";

function hashBatches(transaction: Transaction, tableId: number, commits: Map<Text, HashedCommit>): Promise<void> {
  const schema = (id: string): string => `(SELECT definition FROM archive.schemas WHERE id = ${id})`;
  const columns = {
    id: "b.id",
    commit: "c.id",
    isBaseline: "is_baseline::text",
    counts: `jsonb_strip_nulls(jsonb_build_object(
      'method', method, 'rows', rows, 'inserted', inserted, 'updated', updated, 'deleted', deleted,
      'table_rows', table_rows))`,
    shape: elements(schema("before_schema"), schema("after_schema"), "carry, key_columns, is_complete, seq_offset"),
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
    commit[kind] = { id: row.id, detail: commit[kind] ? {} : detail, changes: new LeafDigest() };
  });
}

async function hashChanges(transaction: Transaction, tableId: number, commits: Map<Text, HashedCommit>): Promise<void> {
  const columns = {
    commit: "b.commit_id",
    isBaseline: "b.is_baseline::text",
    label: "concat(x.seq, ' ', x.op, x.paired_by, ' ', x.partial, ' ', x.changed_columns)",
    tableId: "x.table_id",
    keyNumber: "x.key_number",
    salt: "x.salt",
    key: "x.key",
    before: "x.before",
    after: "x.after",
    sealed: hex("x.sealed_hash"),
    listed: remainder("x.batch_id", "x.seq", "x.sealed_hash"),
  };
  // The nested loop keeps each batch's order with no sort of the whole. Any other order could only fail the check.
  const from = `(SELECT b.* FROM ${BATCHES} WHERE c.table_id = $1 OFFSET 0) b,
    LATERAL (SELECT * FROM archive.changes WHERE (batch_id, period) = (b.id, b.period) ORDER BY seq OFFSET 0) x`;
  let open: LeafDigest | undefined;
  await eachRow(transaction, columns, from, tableId, (row) => {
    const commit = commits.get(row.commit);
    const changes = commit?.[row.isBaseline === "true" ? "baseline" : "capture"]?.changes;
    if (!commit || !changes) return;
    if (open !== changes) open?.finish();
    open = changes;
    const own = valuesHash(row.salt, [row.key, row.before, row.after]);
    changes.add(row.label ?? "", row.sealed ?? own);
    commit.otherProblem ??= erasureProblem(row, own);
    if (row.tableId !== String(tableId) || (row.keyNumber !== null && row.keyNumber !== keyNumber(row.key))) {
      commit.otherProblem ??= "a change was hidden from its row's history";
    }
  });
}

/** Each erasure's digest, by its id. */
export async function hashErasures(transaction: Transaction, tableId: number): Promise<Map<Text, LeafDigest>> {
  const erasures = new Map<Text, LeafDigest>();
  const rule = { id: "id", rule: elements("id, columns, renames_seen, hashed, salt, subjects") };
  await eachRow(transaction, rule, "archive.erasures WHERE table_id = $1", tableId, (row) => {
    erasures.set(row.id, new LeafDigest(arrayHash([row.rule])));
  });
  const listed = { id: "r.id", label: "concat(batch_id, ' ', seq)", remainder: hex("remainder") };
  const from = `archive.erasures r JOIN archive.erased ON erasure_id = r.id WHERE table_id = $1 ORDER BY r.id, batch_id, seq`;
  await eachRow(transaction, listed, from, tableId, (row) => erasures.get(row.id)?.add(row.label ?? "", row.remainder));
  return erasures;
}
