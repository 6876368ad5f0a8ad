// `sync`: archives all that is new in some tables, in this process and with no queue.
import pMap from "p-map";
import { recordCoverage } from "../archive/recording/coverage.js";
import type { CaptureContext } from "../capture/context.js";
import { enrol } from "../capture/enrol.js";
import { emptyOutcome, syncTable } from "../capture/sync.js";
import type { Config } from "../config/load.js";
import { archivedTables, ruleProblems } from "../controls/rule-problems.js";
import { AuditError, ForgottenError } from "../model/errors.js";
import type { SyncOutcome } from "../model/outcomes.js";
import type { TableSettings } from "../model/settings.js";
import { notifyNow, warnOfReceivers, withFindings } from "./controls.js";
import { type TableFlags, tablesToSync } from "./table-arguments.js";

/** Tables that are synced at once, so that one's reading overlaps another's writing. */
const TABLES_AT_ONCE = 2;

export interface SyncRequest extends TableFlags {
  /** Names, locations or patterns. With none, the config's tables are synced. */
  tables: string[];
  config: Config | null;
}

export interface SyncListener {
  onProgress(table: string, done?: number, total?: number): void;
  /** Once for each table, and for each pattern that could not be listed. */
  onOutcome(outcome: SyncOutcome): void;
}

export async function sync(
  context: CaptureContext,
  request: SyncRequest,
  listener: SyncListener,
  signal: AbortSignal,
): Promise<void> {
  const { database } = context;
  const { tables, skipped, failures } = await tablesToSync(context, request.tables, request, request.config, signal);
  for (const { settings, reason } of skipped) await recordCoverage(database, settings, "skipped", reason);
  for (const { settings, error } of failures)
    listener.onOutcome({ ...emptyOutcome(settings.location), failures: [{ error }] });
  if (tables.length + failures.length === 0)
    throw new AuditError("not_found", "No Delta table matches. Check the pattern and its exclusions.");

  // Enrolling a table gives its masks to its other names too, so masked tables are enrolled before anything is captured.
  // One that fails here fails again below, and is reported there.
  for (const settings of tables.length > 1 ? tables.filter(({ mask }) => Object.keys(mask).length > 0) : []) {
    await enrol(context, settings, signal).catch(() => signal.throwIfAborted());
  }
  const syncOne = async (settings: TableSettings): Promise<void> => {
    if (signal.aborted) return;
    listener.onProgress(settings.name);
    const outcome = await syncTable(context, settings, signal, (done, total) =>
      listener.onProgress(settings.name, done, total),
    );
    const forgotten = outcome.failures.find(({ error }) => error instanceof ForgottenError)?.error;
    // A config or a pattern may go on listing it. Whoever names it is to be told that nothing was done.
    if (forgotten && request.tables.every((typed) => typed.includes("*")))
      context.telemetry.log("warn", forgotten.message);
    else if (!signal.aborted) listener.onOutcome(await withFindings(context, outcome, signal));
  };
  await pMap(tables, syncOne, { concurrency: database.isEmbedded ? 1 : TABLES_AT_ONCE });
  const { rules = [], receivers = [] } = request.config ?? {};
  await warnOfReceivers(context, receivers);
  if (rules.length > 0 && request.tables.length === 0 && failures.length === 0) {
    const idle = await ruleProblems(database, rules, await archivedTables(database, tables));
    for (const { rule, message } of idle) context.telemetry.log("warn", `The rule ${rule}: ${message}`);
  }
  await notifyNow(
    context,
    request.config,
    tables.map(({ name }) => name),
    signal,
  );
  signal.throwIfAborted();
}
