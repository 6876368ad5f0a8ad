// One attempt at a run of consecutive versions: stage, encode, store.
import { openPeriod, storeDiffs } from "../archive/recording/captures.js";
import type { StoredCommit } from "../archive/recording/commits.js";
import type { ArchivedTable } from "../archive/recording/tables.js";
import type { Batch, EncodedChanges } from "../model/changes.js";
import { LossError } from "../model/errors.js";
import { updatedRowsOf } from "../model/history.js";
import type { StagedDiff } from "../model/source.js";
import { encodeDiff } from "../rows/changes.js";
import type { DuckWorkspace } from "../rows/workspace.js";
import type { CaptureContext } from "./context.js";
import { diffAgainstArchive } from "./fallback.js";
import { encodeStaged, withStaging } from "./staging.js";
import { TableRules } from "./table-rules.js";

/**
 * Captures the first of `commits` and as many after it as the source stages with it, and returns their batches.
 * `null` if another capture stored one of them first.
 */
export async function captureRun(
  context: CaptureContext,
  table: ArchivedTable,
  commits: StoredCommit[],
  signal: AbortSignal,
): Promise<Batch[] | null> {
  return withStaging(context, signal, async (workspace) => {
    const period = await openPeriod(context.database);
    const changes =
      table.settings.capture === "commits" ? noRows(commits) : await readChanges(context, table, commits, workspace);
    const stored = await storeDiffs(
      context.database,
      table,
      commits.slice(0, changes.batches.length),
      { ...changes, period },
      signal,
    );
    return stored ? changes.batches : null;
  });
}

async function readChanges(
  context: CaptureContext,
  table: ArchivedTable,
  commits: StoredCommit[],
  workspace: DuckWorkspace,
): Promise<EncodedChanges> {
  const { settings } = table;
  const rules = await TableRules.load(context, table);
  const diff = await stageDiff(context, table, commits, rules, workspace);
  const run = commits.slice(0, diff.commits);
  const version = run[0]?.version ?? 0;
  const key = rules.keyIn(diff.added.schema, version);
  const hasFailedBefore = run.some(({ attempts }) => attempts > 0);
  const changes = await encodeStaged(diff, hasFailedBefore, () =>
    encodeDiff(workspace, diff, {
      batches: run.map(({ id, version }) => ({ id: String(id), version })),
      key,
      updates: run
        .filter(({ operation }) => operation === "UPDATE")
        .map((commit) => ({ version: commit.version, updatedRows: updatedRowsOf(commit) })),
      storesInserts: settings.capture === "all",
      maxCommitRows: settings.maxCommitRows,
      maxRowBytes: settings.maxRowBytes,
    }),
  );
  const warn = (at: number, problem: string): void =>
    context.telemetry.log("warn", `The key (${table.keyColumns.join(", ")}) ${problem}`, {
      table: table.name,
      version: at,
    });
  for (const at of changes.duplicateKeys)
    warn(at, "is not unique. Rows that share a key are archived as deletes and inserts.");
  if (key.length < table.keyColumns.length && changes.batches.some(({ rows }) => rows > 0)) {
    warn(version, "is not among this version's columns, so its changes have no key.");
  }
  return changes;
}

async function stageDiff(
  context: CaptureContext,
  table: ArchivedTable,
  commits: StoredCommit[],
  rules: TableRules,
  workspace: DuckWorkspace,
): Promise<StagedDiff> {
  const source = await context.sources.of(table.settings, workspace.signal);
  try {
    const diff = await source.diff(table.settings, commits, workspace);
    return { ...diff, removed: rules.mask(diff.removed), added: rules.mask(diff.added) };
  } catch (error) {
    const [commit, next] = commits;
    if (!(error instanceof LossError) || error.reason !== "retention" || !commit || next) throw error;
    return diffAgainstArchive(context, table, commit, rules, workspace, error);
  }
}

function noRows(commits: StoredCommit[]): EncodedChanges {
  const batches = commits.map(({ id, version }) => ({
    id: String(id),
    version,
    rows: 0,
    inserted: 0,
    updated: 0,
    deleted: 0,
  }));
  return { batches, lines: null, method: "commits", before: null, after: null, carry: null, keyColumns: [] };
}
