// The second step of archiving: pending versions are captured in runs (capture-run.ts), and each failure is retried,
// narrowed down or made a gap. `sync` (sync.ts) and the service's workers (job.ts) both call it.
import { recordFailure } from "../archive/recording/back-off.js";
import { commitsOf, type StoredCommit } from "../archive/recording/commits.js";
import { recordGaps } from "../archive/recording/history.js";
import type { RecordedGap } from "../model/outcomes.js";
import type { ArchivedTable } from "../archive/recording/tables.js";
import type { Batch } from "../model/changes.js";
import { type AuditError, LossError, toAuditError } from "../model/errors.js";
import { captureRun } from "./capture-run.js";
import { type CaptureContext, withTimeout } from "./context.js";
import { mayLengthenReplay, takeReplayedBaselines } from "./replayed-baselines.js";
import { CAPTURE_ALONE_AFTER_ATTEMPTS, decideRetry, type RetryDecision } from "./retry-policy.js";

/** The most versions that share one diff and one transaction. */
export const LONGEST_RUN = 500;

export interface CaptureOutcome {
  captured: Batch[];
  gaps: RecordedGap[];
  failures: { version: number; error: AuditError }[];
  /** A failure ended the work before every version was tried. */
  stopped: boolean;
}

/**
 * Captures these commits of one generation, given oldest first. Each is captured, becomes a gap, or stays as it was
 * with its error recorded. It throws only if that can't be recorded. Once `mustYield` is true, the rest are left for later.
 */
export async function capture(
  context: CaptureContext,
  current: ArchivedTable,
  commits: StoredCommit[],
  signal: AbortSignal,
  onProgress: (versions: number) => void = () => undefined,
  mustYield: () => boolean = () => false,
): Promise<CaptureOutcome> {
  const table = { ...current, generation: commits[0]?.generation ?? current.generation };
  const outcome: CaptureOutcome = { captured: [], gaps: [], failures: [], stopped: false };
  let longest = (commits[0]?.attempts ?? 0) < CAPTURE_ALONE_AFTER_ATTEMPTS ? LONGEST_RUN : 1;
  let mayProbe = true;
  for (let rest = commits, first; (first = rest[0]);) {
    const { version, attempts } = first;
    const run = rest.slice(0, longest).filter((commit, index) => commit.version === version + index);
    let done = 1;
    try {
      const batches = await timedRun(context, table, run, signal);
      if (!batches) {
        rest = await stillWanted(context, table, rest);
        continue;
      }
      outcome.captured.push(...batches);
      done = batches.length;
      longest = Math.min(LONGEST_RUN, longest * 4);
    } catch (thrown) {
      const error = toAuditError(thrown);
      const decision = decideRetry(error, { kind: "versions", count: run.length, attempts, mayProbe });
      if (decision.next === "split") {
        longest = 1;
        continue;
      }
      if (decision.next === "probe") mayProbe = false;
      outcome.stopped = decision.next === "stop";
      await recordFailed(context, first, outcome.stopped ? rest : run, error, decision, outcome);
      if (outcome.stopped) break;
    }
    rest = rest.slice(done);
    onProgress(done);
    if (mustYield()) break;
  }
  if (mayLengthenReplay(outcome.captured)) await takeReplayedBaselines(context, table, signal, mustYield);
  return outcome;
}

/** `captureRun`, under the table's time-out and counted in the metrics. */
async function timedRun(
  context: CaptureContext,
  table: ArchivedTable,
  run: StoredCommit[],
  signal: AbortSignal,
): Promise<Batch[] | null> {
  const started = performance.now();
  const batches = await withTimeout(signal, table.settings.captureTimeoutSeconds, (timed) =>
    captureRun(context, table, run, timed),
  );
  if (!batches) return null;
  const sum = (count: "inserted" | "updated" | "deleted"): number => batches.reduce((rows, b) => rows + b[count], 0);
  const counts = { inserted: sum("inserted"), updated: sum("updated"), deleted: sum("deleted"), snapshot: 0 };
  context.telemetry.captured((performance.now() - started) / 1000, counts);
  return batches;
}

/** A version that the source has lost becomes a gap. After any other failure, all of `delayed` wait for a retry. */
async function recordFailed(
  { database, telemetry }: CaptureContext,
  { id, version, status }: StoredCommit,
  delayed: StoredCommit[],
  error: AuditError,
  { delaySeconds }: RetryDecision,
  outcome: CaptureOutcome,
): Promise<void> {
  if (error instanceof LossError) {
    outcome.gaps.push(...(await recordGaps(database, [id], error.reason, error.message)));
    // It was a gap already, so this retry of it has failed.
    if (status === "gap") outcome.failures.push({ version, error });
    return;
  }
  outcome.failures.push({ version, error });
  telemetry.failed(error.kind);
  await recordFailure(database, delayed, error, delaySeconds);
}

/** Those that no other capture has settled meanwhile. */
async function stillWanted(
  { database }: CaptureContext,
  table: ArchivedTable,
  commits: StoredCommit[],
): Promise<StoredCommit[]> {
  const wanted = new Map(commits.map(({ id, status }) => [id, status]));
  const now = await commitsOf(database, table, { from: commits[0]?.version, to: commits.at(-1)?.version });
  return now.filter(({ id, status }) => wanted.get(id) === status);
}
