// From staged rows to COPY files: net, pair, count, encode. Rows stay in DuckDB throughout.
import { planCarry } from "../model/carry.js";
import type { Batch, EncodedChanges } from "../model/changes.js";
import { AuditError } from "../model/errors.js";
import { logicalSchema, type Schema } from "../model/schema.js";
import type { StagedDiff, StagedSnapshot } from "../model/source.js";
import { Comparison, type Side } from "./compare.js";
import { type Destination, pairedRows, updatedRows, wholeRows, writeCopyFiles } from "./copy-files.js";
import type { DuckWorkspace } from "./engine.js";
import { eachCopy, net } from "./net.js";
import { pair, type UpdateCommit } from "./pair.js";

export interface DiffOptions extends Destination {
  /** Indexes into the later schema. */
  key: number[];
  updates: UpdateCommit[];
  storesInserts: boolean;
  maxCommitRows: number;
}

export interface EncodedDiff extends EncodedChanges {
  /** The versions in which two changed rows of one side have the same key. */
  duplicateKeys: number[];
}

interface Tally {
  rows: number;
  hasDuplicateKey: boolean;
}

export async function encodeDiff(
  workspace: DuckWorkspace,
  diff: StagedDiff,
  options: DiffOptions,
): Promise<EncodedDiff> {
  const [before, after] = [diff.removed.schema, diff.added.schema];
  const comparison = new Comparison(before, after, diff.matchBy);
  const addedKey = named(after, options.key);
  const removedKey = options.key.map((index): [string, number] => {
    const from = comparison.matches[index] ?? -1;
    return [before.fields[from]?.name ?? after.fields[index]?.name ?? "", from];
  });

  // With rows on one side only, such as an append, they stream from the source to the files.
  const isTwoSided = diff.removed.query !== null && diff.added.query !== null;
  if (isTwoSided) await net(workspace, diff, comparison, diff.hasRowIds);
  const tallyOf = (side: Side, key: [string, number][]): Promise<Map<number, Tally>> =>
    tally(workspace, isTwoSided ? `SELECT *, 1 AS n FROM ${side}` : diff[side].query, key);
  const removed = await tallyOf("removed", removedKey);
  const added = await tallyOf("added", addedKey);
  const mayPair = removed.size > 0 && added.size > 0;
  if (mayPair) await pair(workspace, comparison, { ...options, hasRowIds: diff.hasRowIds });
  const pairs = "SELECT version, 1 AS n FROM pairs JOIN added ON added.rowid = added_row";
  const updated = await tally(workspace, mayPair ? pairs : null, []);

  const batches = options.batches.map(({ id, version }): Batch => {
    const [r = 0, a = 0, u = 0] = [removed, added, updated].map((counts) => counts.get(version)?.rows);
    const rows = r + (options.storesInserts ? a - u : 0);
    if (rows > options.maxCommitRows) throw tooManyRows(rows, options.maxCommitRows);
    return { id, version, rows, inserted: a - u, updated: u, deleted: r - u };
  });
  const unpaired = (side: Side): string =>
    isTwoSided
      ? `SELECT * FROM ${side}${mayPair ? ` WHERE rowid NOT IN (SELECT ${side}_row FROM pairs)` : ""}`
      : eachCopy(diff[side]);
  const changes: string[] = [];
  if (batches.some((b) => b.deleted > 0))
    changes.push(wholeRows("d", workspace.sliced(unpaired("removed")), before, removedKey));
  if (batches.some((b) => b.updated > 0))
    changes.push(updatedRows(workspace.sliced(pairedRows(comparison)), comparison, addedKey));
  if (batches.some((b) => b.inserted > 0) && options.storesInserts) {
    changes.push(wholeRows("i", workspace.sliced(unpaired("added")), after, addedKey));
  }
  return {
    batches,
    files: await writeCopyFiles(workspace, changes, options),
    period: options.period,
    method: diff.method,
    before: logicalSchema(before),
    after: logicalSchema(after),
    carry: planCarry(before, after, diff.matchBy),
    keyColumns: addedKey.map(([name]) => name),
    duplicateKeys: batches
      .map(({ version }) => version)
      .filter((version) => removed.get(version)?.hasDuplicateKey || added.get(version)?.hasDuplicateKey),
  };
}

export async function encodeSnapshot(
  workspace: DuckWorkspace,
  { rows, method }: StagedSnapshot,
  options: Destination & { key: number[] },
): Promise<EncodedChanges> {
  const key = named(rows.schema, options.key);
  const count = [...(await tally(workspace, rows.query, [])).values()].reduce((sum, { rows }) => sum + rows, 0);
  const changes = count > 0 ? [wholeRows("s", workspace.sliced(eachCopy(rows)), rows.schema, key)] : [];
  return {
    batches: options.batches.map((batch) => ({ ...batch, rows: count, inserted: 0, updated: 0, deleted: 0 })),
    files: await writeCopyFiles(workspace, changes, options),
    period: options.period,
    method,
    before: null,
    after: logicalSchema(rows.schema),
    carry: null,
    keyColumns: key.map(([name]) => name),
  };
}

function named(schema: Schema, indexes: number[]): [string, number][] {
  return indexes.map((index) => [schema.fields[index]?.name ?? "", index]);
}

async function tally(
  workspace: DuckWorkspace,
  rows: string | null,
  key: [string, number][],
): Promise<Map<number, Tally>> {
  if (rows === null) return new Map();
  const columns = key.filter(([, index]) => index >= 0).map(([, index]) => `c${index}`);
  const duplicated = columns.length > 0 ? `count(DISTINCT hash(${columns.join(", ")})) < sum(n)` : "false";
  const found = await workspace.query<{ version: bigint; rows: bigint; duplicated: boolean }>(
    `SELECT version::BIGINT AS version, sum(n)::BIGINT AS rows, ${duplicated} AS duplicated FROM (${rows}) GROUP BY 1`,
  );
  return new Map(
    found.map((row) => [Number(row.version), { rows: Number(row.rows), hasDuplicateKey: row.duplicated }]),
  );
}

function tooManyRows(rows: number, limit: number): AuditError {
  return new AuditError(
    "limit",
    `The commit changes ${rows} rows, more than maxCommitRows (${limit}). Raise that setting once the archive has room, or give the version up with "delta-audit skip".`,
  );
}
