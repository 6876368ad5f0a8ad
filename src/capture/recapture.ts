// The work of the `retry` command: gaps and pending versions are captured now, whatever their back-off.
import { oweBaseline } from "../archive/recording/baselines.js";
import { commitsOf, countDropped, countPending, firstKeptVersion } from "../archive/recording/commits.js";
import type { ArchivedTable } from "../archive/recording/tables.js";
import { waiveRescue } from "../archive/service/vacuum-safety.js";
import { AuditError, LossError } from "../model/errors.js";
import type { VersionRange } from "../model/history.js";
import type { SyncOutcome } from "../model/outcomes.js";
import { wantsBaselines } from "../model/settings.js";
import { versionRange } from "../model/words.js";
import { takeBaselines } from "./baseline.js";
import { capture, LONGEST_RUN } from "./capture.js";
import type { CaptureContext } from "./context.js";
import { poll, readAgain } from "./poll.js";
import { addCaptures, emptyOutcome } from "./sync.js";

/** A gap that is still lost is among the outcome's failures. */
export async function recapture(
  context: CaptureContext,
  enrolled: ArchivedTable,
  { range, takesBaseline }: { range: VersionRange | null; takesBaseline?: boolean },
  signal: AbortSignal,
): Promise<SyncOutcome> {
  const { database } = context;
  if (takesBaseline && !wantsBaselines(enrolled.settings)) {
    throw new AuditError(
      "usage",
      `${enrolled.name} takes no baselines. Set "snapshot: auto" and "capture: all" first.`,
    );
  }
  // The poll finds a table that was created again, whose versions must not fill this one's gaps.
  const { table, gaps, error } = await poll(context, enrolled, signal);
  if (error) throw error;
  const outcome = { ...emptyOutcome(table.name), gaps };
  let stopped = false;
  let readUpTo = -1;
  const firstKept = await firstKeptVersion(database, table);
  if (range && range.from < firstKept) {
    const message = `The changes of ${versionRange(range.from, Math.min(range.to, firstKept - 1))} have expired, and are not stored again.`;
    outcome.failures.push({ error: new AuditError("unsupported", message) });
  }
  for (const status of ["gap", "pending"] as const) {
    for (let from = Math.max(firstKept, range?.from ?? 0); !stopped;) {
      const commits = await commitsOf(database, table, { status, from, to: range?.to, limit: 4 * LONGEST_RUN });
      if (commits.length === 0) break;
      // If the gap's log file has been restored, its who and when can be filled in first.
      const unread = commits.find(({ version, fingerprint }) => fingerprint === null && version > readUpTo);
      if (unread && status === "gap") {
        readUpTo = Math.max(unread.version, await readAgain(context, table, unread.version, signal));
        continue;
      }
      const result = await capture(context, table, commits, signal);
      addCaptures(outcome, result);
      for (const { version, error: failure } of result.failures) {
        if (!(failure instanceof LossError) || failure.reason === "retention") continue;
        const ids = commits.filter((commit) => commit.version === version).map(({ id }) => id);
        await waiveRescue(database, ids, failure.message);
      }
      stopped = result.stopped;
      from = (commits.at(-1)?.version ?? 0) + 1;
    }
  }
  if (takesBaseline) await oweBaseline(database, table);
  const baselines = stopped ? null : await takeBaselines(context, table, false, signal);
  outcome.baselines = baselines?.taken ?? [];
  if (baselines?.error && !(baselines.error instanceof LossError)) outcome.failures.push({ error: baselines.error });
  if (takesBaseline && baselines?.taken.length === 0 && outcome.failures.length === 0) {
    const why =
      baselines.error?.message ??
      "Its last version has one already or was forgotten, or it has more rows than snapshotMaxRows.";
    const message = `No baseline was taken. ${why} Ask again after the table's next commit, which can be a change of a property.`;
    outcome.failures.push({ error: new AuditError("unsupported", message) });
  }
  const dropped = await countDropped(database, table, range);
  if (dropped > 0) {
    const message = `Versions that went with a dropped table stay gaps, ${dropped} in all. If the table was undropped, what it still holds is in generation ${table.generation}.`;
    outcome.failures.push({ error: new AuditError("not_found", message) });
  }
  outcome.pending = await countPending(database, table);
  return outcome;
}
