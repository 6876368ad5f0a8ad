// One attempt at a run of consecutive versions: stage, encode, store.
import { openPartition, storeDiffs } from "../archive/recording/captures.js";
import type { StoredCommit } from "../archive/recording/commits.js";
import type { ArchivedTable } from "../archive/recording/tables.js";
import type { Batch, EncodedChanges } from "../model/changes.js";
import { ImbalanceError, LossError } from "../model/errors.js";
import { updatedRowsOf } from "../model/history.js";
import type { CommitText } from "../model/scrub.js";
import type { Recount, StagedDiff } from "../model/source.js";
import { encodeDiff } from "../rows/changes.js";
import type { DuckWorkspace } from "../rows/workspace.js";
import { Books } from "./balance.js";
import { settledTexts } from "./commit-text.js";
import type { CaptureContext } from "./context.js";
import { diffAgainstArchive } from "./fallback.js";
import { encodeStaged, withStaging } from "./staging.js";
import { TableRules } from "./table-rules.js";

interface MaskedDiff {
  diff: StagedDiff;
  /** `null` where the old rows are the archive's, which has no unmasked ones. */
  unmasked: StagedDiff | null;
  rules: TableRules;
}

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
  const books = new Books(context.database, table, commits[0]?.version ?? 0);
  try {
    return await attempt(context, table, commits, books, signal);
  } catch (error) {
    // A longer run fails, and is narrowed down to the version at fault.
    if (!(error instanceof ImbalanceError) || commits.length > 1) throw error;
    await books.beginRecount();
    return attempt(context, table, commits, books, signal);
  }
}

function attempt(
  context: CaptureContext,
  table: ArchivedTable,
  commits: StoredCommit[],
  books: Books,
  signal: AbortSignal,
): Promise<Batch[] | null> {
  return withStaging(context, signal, async (workspace) => {
    const partition = await openPartition(context.database, table);
    const rules = await TableRules.loadWithTags(context, table, signal);
    const changes =
      table.settings.capture === "commits"
        ? { ...noRows(commits), texts: await settledTexts(context, rules, commits, null, signal) }
        : await readChanges(context, table, commits, rules, books, workspace);
    const stored = await storeDiffs(
      context.database,
      table,
      commits.slice(0, changes.batches.length),
      { ...changes, partition, rulesPosition: rules.position },
      signal,
      (transaction) => books.assertNoNewImbalance(transaction, changes.batches),
    );
    return stored ? changes.batches : null;
  });
}

async function readChanges(
  context: CaptureContext,
  table: ArchivedTable,
  commits: StoredCommit[],
  loaded: TableRules,
  books: Books,
  workspace: DuckWorkspace,
): Promise<EncodedChanges & { texts: Map<number, CommitText> }> {
  const { settings } = table;
  const { diff, unmasked, rules } = await stageDiff(context, table, commits, loaded, books.recount, workspace);
  const run = commits.slice(0, diff.commits);
  const version = run[0]?.version ?? 0;
  const key = rules.keyIn(diff.added.schema, version);
  const hasFailedBefore = run.some(({ attempts }) => attempts > 0);
  const changes = await encodeStaged(diff, hasFailedBefore, async () => ({
    texts: await settledTexts(context, rules, run, unmasked && { rows: unmasked, workspace }, workspace.signal),
    ...(await encodeDiff(workspace, diff, {
      batches: run.map(({ id, version }) => ({ id: String(id), version })),
      key,
      updates: run
        .filter(({ operation }) => operation === "UPDATE")
        .map((commit) => ({ version: commit.version, updatedRows: updatedRowsOf(commit) })),
      storesInserts: settings.capture === "all",
      maxCommitRows: settings.maxCommitRows,
      maxRowBytes: settings.maxRowBytes,
      isErased: rules.isErased,
    })),
  }));
  const batches = (await books.balance(diff, changes)).map((batch) => withMethod(batch, diff));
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
  return { ...changes, batches };
}

/** Labels an unread version `no_data_change`, and keeps any suffix of the run's method, such as `+filtered`. */
function withMethod(batch: Batch, { unread, method }: StagedDiff): Batch {
  const isUnread = unread.includes(batch.version) && batch.inserted + batch.updated + batch.deleted === 0;
  return isUnread ? { ...batch, method: method.replace(/^[^+]*/, "no_data_change") } : batch;
}

async function stageDiff(
  context: CaptureContext,
  table: ArchivedTable,
  commits: StoredCommit[],
  rules: TableRules,
  recount: Recount | undefined,
  workspace: DuckWorkspace,
): Promise<MaskedDiff> {
  const source = await context.sources.of(table.settings, workspace.signal);
  const [commit, next] = commits;
  const version = commit?.version ?? 0;
  rules.assertDecided(version);
  let own: MaskedDiff;
  try {
    own = masked(await source.diff(table.settings, commits, workspace, recount), version, rules);
  } catch (error) {
    if (!(error instanceof LossError) || error.reason !== "retention" || !commit || next) throw error;
    return { diff: await diffAgainstArchive(context, table, commit, rules, workspace, error), unmasked: null, rules };
  }
  if (!own.diff.isUnchecked || !commit) return own;
  // The source could not check the writer's claim that no row changed, so check it against the archive if possible.
  const outOfReach = new LossError("retention", "The version before is out of reach.");
  try {
    const diff = await diffAgainstArchive(context, table, commit, rules, workspace, outOfReach);
    return { diff: { ...diff, unread: own.diff.unread }, unmasked: null, rules };
  } catch (error) {
    if (!(error instanceof LossError)) throw error;
    return own;
  }
}

function masked(unmasked: StagedDiff, version: number, loaded: TableRules): MaskedDiff {
  const { removed, added } = unmasked;
  const rules = loaded.forSchemas({ version: version - 1, schema: removed.schema }, { version, schema: added.schema });
  const diff = { ...unmasked, removed: rules.mask(removed, version - 1), added: rules.mask(added, version) };
  return { diff, unmasked, rules };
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
