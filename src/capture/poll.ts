// The first step of archiving: a table's new commits are stored as pending. capture.ts then stores their rows.
import { firstUnreadVersion, lastCommit } from "../archive/recording/commits.js";
import { underSameRules } from "../archive/privacy/erasures.js";
import { type CommittedRename, Protection } from "../archive/privacy/protection.js";
import { expectSchemas } from "../archive/recording/source-schemas.js";
import { fillUnreadCommits, recordHistory } from "../archive/recording/history.js";
import { recordPoll, saveDescription } from "../archive/recording/polls.js";
import { type ArchivedTable, tableById } from "../archive/recording/tables.js";
import type { RecordedGap } from "../model/outcomes.js";
import { AuditError, ForgottenError, toAuditError } from "../model/errors.js";
import { firstPage, type KnownCommit, renameOf } from "../model/history.js";
import { usesTags } from "../model/tags.js";
import { heldBack } from "./commit-text.js";
import { type CaptureContext, withTimeout } from "./context.js";
import { readSchemas, versionsWithNewColumns } from "./source-schemas.js";
import { applyTagMasks, hasUnpolledTags } from "./tag-masks.js";

/** For each call to the source. A stopped warehouse can take minutes to start. */
export const POLL_TIMEOUT_SECONDS = 900;

export interface PollOutcome {
  /** As it is after the poll, which may have begun a generation. */
  table: ArchivedTable;
  /** How many commits were stored. */
  found: number;
  gaps: RecordedGap[];
  error: AuditError | null;
}

/** Stores the table's new commits as pending, with who and when. Two polls at once store each commit once. */
export async function poll(context: CaptureContext, table: ArchivedTable, signal: AbortSignal): Promise<PollOutcome> {
  const outcome: PollOutcome = { table, found: 0, gaps: [], error: null };
  if (table.isForgotten) return { ...outcome, error: new ForgottenError(table.name) };
  try {
    while (await withTimeout(signal, POLL_TIMEOUT_SECONDS, (timed) => pollOnePage(context, outcome, timed)));
    await withTimeout(signal, POLL_TIMEOUT_SECONDS, (timed) => refreshStale(context, outcome, timed));
    const { hiddenCommits } = outcome.table.description;
    if (hiddenCommits) throw new AuditError("unsupported", hiddenCommits);
  } catch (error) {
    outcome.error = toAuditError(error);
    context.telemetry.failed(outcome.error.kind);
  }
  if (outcome.error?.kind !== "cancelled") await recordPoll(context.database, table, outcome.error);
  return outcome;
}

/** Returns whether there may be more pages. */
async function pollOnePage(context: CaptureContext, outcome: PollOutcome, signal: AbortSignal): Promise<boolean> {
  const { database, sources, telemetry } = context;
  const { table } = outcome;
  const stored = await lastCommit(database, table);
  const { tableId, managedId, isRedirected } = table.description;
  const known = stored && { ...stored, tableId, managedId, isRedirected };
  const source = await sources.of(table.settings, signal);
  const read = await source.history(table.settings, known, table.settings.start, signal);
  const history = { ...read, entries: firstPage(read.entries) };
  const last = history.entries.at(-1);
  if (!last && !known && typeof table.settings.start === "number") {
    const message = `Nothing is archived before start (${table.settings.start}), and the table is at version ${history.latest}.`;
    telemetry.log("warn", message, { table: table.name });
  }
  if (!last) return false;

  const generation = table.generation + (history.restarted ? 1 : 0);
  const coming = history.entries.map((entry) => ({ ...entry, generation }));
  await expectSchemas(database, table, generation, versionsWithNewColumns(history, known?.version ?? null));
  // If tags or schemas can't be read, the commits are stored all the same, so that who and when are not lost.
  const knowsColumns = await learnColumns(context, table, coming, signal).catch(() => false);
  const gaps = await underSameRules(database, table, signal, async (locked) => {
    const protection = await Protection.load(locked, { ...table, generation }, renamesIn(coming));
    const entries = heldBack(
      history.entries,
      protection.beforeUnpolled(last.version, history.latest),
      context.maskKey,
      knowsColumns && !hasUnpolledTags(protection),
    );
    return recordHistory(locked, table, known?.version ?? null, { ...history, entries }, signal);
  });
  outcome.table = (await tableById(database, table.id)) ?? table;
  if (!gaps) return true;
  outcome.found += history.entries.length;
  outcome.gaps = outcome.gaps.concat(gaps);
  if (history.restarted) {
    const message = `The table was dropped and created again, or restored from a copy: this is generation ${outcome.table.generation}.`;
    telemetry.log("warn", message, { table: table.name });
  }
  return last.version < history.latest;
}

/** Finds out which columns have masks, and which the table had at these commits. False if nothing needs that. */
async function learnColumns(
  context: CaptureContext,
  table: ArchivedTable,
  coming: KnownCommit[],
  signal: AbortSignal,
): Promise<boolean> {
  await applyTagMasks(context, table, signal);
  const protection = await Protection.load(context.database, table);
  if (!protection.isEmpty) await readSchemas(context, table, signal, coming);
  return !protection.isEmpty || usesTags(protection.table.settings);
}

function renamesIn(commits: KnownCommit[]): CommittedRename[] {
  return commits.flatMap((commit) => {
    const [from, to] = renameOf(commit) ?? [];
    const { generation, version } = commit;
    return from === undefined || to === undefined ? [] : { generation, version, from, to };
  });
}

/** Reads again the commits that could not be read before, and a description that is out of date. */
async function refreshStale(context: CaptureContext, outcome: PollOutcome, signal: AbortSignal): Promise<void> {
  const { database, sources } = context;
  const { table } = outcome;
  const source = await sources.of(table.settings, signal);
  const unread = await firstUnreadVersion(database, table);
  if (unread !== null) await readAgain(context, table, unread, signal);
  const route = source.fallbackReason && (source.fallbackReason(table.settings) ? "warehouse" : "storage");
  // What hides commits can end with no commit in sight, as when a redirect's destination becomes readable.
  const mayHaveChanged = table.descriptionIsStale || table.description.hiddenCommits !== undefined;
  if (!mayHaveChanged && (!route || route === table.description.source)) return;
  const description = await source.describe(table.settings, signal);
  await saveDescription(database, table, description);
  outcome.table = (await tableById(database, table.id)) ?? table;
}

/** Fills in who and when for unread commits, from one page of history. Returns the page's last version. */
export async function readAgain(
  { database, sources, maskKey }: CaptureContext,
  table: ArchivedTable,
  from: number,
  signal: AbortSignal,
): Promise<number> {
  const read = await (await sources.of(table.settings, signal)).history(table.settings, null, from, signal);
  const entries = firstPage(read.entries);
  await underSameRules(database, table, signal, async (locked) =>
    // The columns of a commit that could not be read are not known.
    fillUnreadCommits(locked, table, heldBack(entries, await Protection.load(locked, table), maskKey, false)),
  );
  return entries.at(-1)?.version ?? Infinity;
}
