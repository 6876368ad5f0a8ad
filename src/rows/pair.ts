import type { Workspace } from "../model/workspace.js";
import type { Comparison, Side } from "./compare.js";

/** An UPDATE whose rows may be paired by inference, and its own count of updated rows, if it has one. */
export interface UpdateCommit {
  version: number;
  updatedRows: number | null;
}

export interface Pairing {
  /** Indexes into the later schema. Empty where there is no key. */
  key: number[];
  hasRowIds: boolean;
  updates: UpdateCommit[];
}

/** Fills the table `pairs` with the rows of `removed` and `added` that are one update each. */
export async function pair(workspace: Workspace, comparison: Comparison, pairing: Pairing): Promise<void> {
  const columns = (indexes: number[]) => (side: Side) => indexes.map((index) => comparison.column(side, "t.c", index));
  const key = columns(pairing.key);
  await workspace.run("CREATE TEMP TABLE pairs (removed_row BIGINT, added_row BIGINT, paired_by VARCHAR)");
  if (pairing.key.length > 0) {
    await workspace.run(`INSERT INTO pairs SELECT *, 'key' FROM (${uniqueMatches(key, () => "true")})`);
  }
  if (pairing.hasRowIds) {
    // With a key, ids only settle its duplicates: a row whose key changed ends one key's history and starts another's.
    const unpaired = (side: Side): string => `row_id IS NOT NULL AND rowid NOT IN (SELECT ${side}_row FROM pairs)`;
    const matches = uniqueMatches((side) => [...key(side), "row_id"], unpaired);
    await workspace.run(`INSERT INTO pairs SELECT *, 'row_id' FROM (${matches})`);
  }
  if (pairing.key.length > 0 || pairing.hasRowIds) return;
  for (const update of pairing.updates) {
    const { rows, stable } = await stableColumns(workspace, comparison, update.version);
    if (rows === 0 || rows !== (update.updatedRows ?? rows)) continue;
    const matches = uniqueMatches(columns(stable), () => `version = ${update.version}`);
    await workspace.run(`INSERT INTO pairs SELECT *, 'inferred' FROM (${matches}) QUALIFY count(*) OVER () = ${rows}`);
  }
}

// GROUP BY, not a join: it takes null for a value, and sees a duplicate on either side.
function uniqueMatches(values: (side: Side) => string[], filter: (side: Side) => string): string {
  const rows = (side: Side): string => {
    const columns = ["version", ...values(side).map((value, index) => `${value} AS k${index}`)];
    const [removed, added] = side === "removed" ? ["rowid", "NULL"] : ["NULL", "rowid"];
    return `SELECT ${columns.join(", ")}, ${removed} AS r, ${added} AS a FROM ${side} t WHERE ${filter(side)}`;
  };
  const groups = ["version", ...values("added").map((_, index) => `k${index}`)];
  return `SELECT min(r), min(a) FROM (${rows("removed")} UNION ALL ${rows("added")})
    GROUP BY ${groups.join(", ")} HAVING count(r) = 1 AND count(a) = 1`;
}

// The columns that hold the same multiset on both sides. A sum of hashes finds them in one pass; the pairs are then
// made on the values themselves.
async function stableColumns(
  workspace: Workspace,
  comparison: Comparison,
  version: number,
): Promise<{ rows: number; stable: number[] }> {
  const indexes = comparison.after.fields.map((_, index) => index);
  const summary = async (side: Side): Promise<{ rows: bigint; sums: bigint[] } | undefined> => {
    const sums = indexes.map((index) => `sum(hash(hash(${comparison.column(side, "t.c", index)}), 1))`);
    const sql = `SELECT count(*) AS rows, [${sums.join(", ")}] AS sums FROM ${side} t WHERE version = ${version}`;
    return (await workspace.query<{ rows: bigint; sums: bigint[] }>(sql))[0];
  };
  const removed = await summary("removed");
  const added = await summary("added");
  if (!removed || removed.rows !== added?.rows) return { rows: 0, stable: [] };
  return { rows: Number(added.rows), stable: indexes.filter((index) => removed.sums[index] === added.sums[index]) };
}
