import { firstUnreadVersion, lastCommit } from "../archive/recording/commits.js";
import { betweenErasures } from "../archive/erasure/erasures.js";
import { fillUnreadCommits, type RecordedGap, recordHistory } from "../archive/recording/history.js";
import { type ArchivedTable, recordPoll, renamesOf, saveDescription, tableById } from "../archive/recording/tables.js";
import { type AuditError, toAuditError } from "../model/errors.js";
import { type CaptureContext, withTimeout } from "./context.js";
import { warnOfLostColumns } from "./mask-warnings.js";
import { scrubHistory } from "./scrub-history.js";
import { assertMasksFollow } from "./table-rules.js";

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
  try {
    while (await withTimeout(signal, POLL_TIMEOUT_SECONDS, (timed) => pollOnePage(context, outcome, timed)));
    await withTimeout(signal, POLL_TIMEOUT_SECONDS, (timed) => catchUp(context, outcome, timed));
  } catch (error) {
    outcome.error = toAuditError(error);
    context.telemetry.failed(outcome.error.kind);
  }
  if (outcome.error?.kind !== "cancelled") await recordPoll(context.database, table, outcome.error);
  return outcome;
}

/** Whether there may be more. */
async function pollOnePage(context: CaptureContext, outcome: PollOutcome, signal: AbortSignal): Promise<boolean> {
  const { database, sources, telemetry } = context;
  const { table } = outcome;
  const known = await lastCommit(database, table);
  const source = await sources.of(table.settings, signal);
  const history = await source.history(table.settings, known, table.settings.start, signal);
  const last = history.entries.at(-1);
  if (!last && !known && typeof table.settings.start === "number") {
    const message = `Nothing is archived before start (${table.settings.start}), and the table is at version ${history.latest}.`;
    telemetry.log("warn", message, { table: table.name });
  }
  if (!last) return false;

  const gaps = await betweenErasures(database, table, signal, async (locked) => {
    const entries = await scrubHistory(locked, table, history.entries);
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

// Who and when are safe by now, whatever fails here.
async function catchUp(context: CaptureContext, outcome: PollOutcome, signal: AbortSignal): Promise<void> {
  const { database, sources } = context;
  const { table } = outcome;
  const source = await sources.of(table.settings, signal);
  const unread = await firstUnreadVersion(database, table);
  if (unread !== null) await readAgain(context, table, unread, signal);
  if (!table.descriptionIsStale) return;
  const description = await source.describe(table.settings, signal);
  assertMasksFollow(table, await renamesOf(database, table), description.schema);
  await warnOfLostColumns(context, table, description.schema);
  await saveDescription(database, table, description);
  outcome.table = (await tableById(database, table.id)) ?? table;
}

/** Fills in who and when for unread commits, from one page of history. Returns the page's last version. */
export async function readAgain(
  { database, sources }: CaptureContext,
  table: ArchivedTable,
  from: number,
  signal: AbortSignal,
): Promise<number> {
  const { entries } = await (await sources.of(table.settings, signal)).history(table.settings, null, from, signal);
  await betweenErasures(database, table, signal, async (locked) =>
    fillUnreadCommits(locked, table, await scrubHistory(locked, table, entries)),
  );
  return entries.at(-1)?.version ?? Infinity;
}
