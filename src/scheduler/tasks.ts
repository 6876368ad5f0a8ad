// What the scheduler does with a task that is due.
import { retryLostBaseline } from "../archive/recording/baselines.js";
import type { RecordedGap } from "../model/outcomes.js";
import { type Lease, recordEnrolment } from "../archive/service/leases.js";
import { recordCoverage, endStrayCoverage } from "../archive/recording/coverage.js";
import { findTable } from "../archive/recording/tables.js";
import { endBackOff } from "../archive/recording/back-off.js";
import { recordPoll } from "../archive/recording/polls.js";
import { lockService } from "../archive/service/schedulers.js";
import { saveMatches, yieldToRival } from "../archive/service/tasks.js";
import { type CaptureContext, withTimeout } from "../capture/context.js";
import { enrol } from "../capture/enrol.js";
import { discover } from "../capture/entries.js";
import { poll, POLL_TIMEOUT_SECONDS } from "../capture/poll.js";
import { AuditError, ForgottenError, toAuditError } from "../model/errors.js";
import type { TableSettings } from "../model/settings.js";
import type { Telemetry } from "../model/telemetry.js";
import { refreshTasks } from "./task-list.js";

/** Calls `onWork` if there may be something new to capture. */
export async function pollTable(
  context: CaptureContext,
  lease: Lease & { settings: TableSettings },
  signal: AbortSignal,
  onWork: () => void,
): Promise<void> {
  const { database, telemetry } = context;
  const rival = await yieldToRival(database, lease.service, lease.name);
  if (rival !== null) {
    throw new AuditError(
      "usage",
      `The service with the queuePrefix "${rival}" archives this table with other settings, such as its key. Take the table out of one config, or give it the same settings in both.`,
    );
  }
  const table = await enrol(context, lease.settings, signal, lease.isEnrolled).catch(async (thrown: unknown) => {
    const error = toAuditError(thrown);
    if (error instanceof ForgottenError) return null;
    const known = error.kind === "cancelled" ? null : await findTable(database, lease.name);
    if (known) await recordPoll(database, known, error);
    else if (error.kind === "not_found") await recordCoverage(database, lease.settings, "refused", error.message);
    throw error;
  });
  if (!table) return;
  if (!(await recordEnrolment(database, lease, table.id))) {
    // The table left the config while it was being enrolled, and enrolling may have marked it as watched again.
    return endStrayCoverage(database, lease.name);
  }
  // The scheduler counts the failure, whichever step it came from.
  const uncounted = { ...telemetry, failed: (): void => undefined };
  const { found, gaps, error } = await poll({ ...context, telemetry: uncounted }, table, signal);
  logGaps(telemetry, table.name, gaps);
  if (found > 0) {
    telemetry.log("debug", "New commits were found.", { table: table.name, commits: found });
    await retryLostBaseline(database, table);
    onWork();
  }
  if (error) throw error;
  if (lease.failures === 0) return;
  // The source is back, so what failed meanwhile need not wait for its back-off to end.
  await endBackOff(database, table);
  onWork();
}

export async function expandPattern(
  context: CaptureContext,
  lease: Lease & { settings: TableSettings },
  signal: AbortSignal,
): Promise<void> {
  const matches = await discover(context, lease.settings, signal);
  await withTimeout(signal, POLL_TIMEOUT_SECONDS, (timed) =>
    context.database.transaction(async (transaction) => {
      await lockService(transaction, lease.service);
      await saveMatches(transaction, lease.service, lease, matches);
      await refreshTasks(transaction, lease.service, context.telemetry);
    }, timed),
  );
  if (matches.some(({ skipped }) => !skipped)) return;
  throw new AuditError(
    "not_found",
    `${lease.settings.location} matches no table. Check its spelling and exclusions, the mount and the grants, or take it out of the config.`,
  );
}

/** One line for each reason, however many versions it took. */
export function logGaps(telemetry: Telemetry, table: string, gaps: RecordedGap[]): void {
  for (const reason of new Set(gaps.map((gap) => gap.reason))) {
    const lost = gaps.filter((gap) => gap.reason === reason);
    const [{ generation, version, message }] = lost as [RecordedGap];
    const level = lost.some((gap) => gap.isAfterEnrolment) ? "error" : "warn";
    telemetry.log(level, `A gap was recorded. ${message}`, {
      table,
      generation,
      version,
      versions: lost.length,
      reason,
    });
  }
}
