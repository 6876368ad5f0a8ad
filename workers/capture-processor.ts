import type { CaptureContext } from "../src/capture/context.js";
import { type JobOptions, runJob } from "../src/capture/job.js";
import { type AuditError, LossError } from "../src/model/errors.js";
import { logGaps } from "../src/scheduler/tasks.js";

/** Runs a job and logs what came of it. Postgres holds each failure, and when to try again. */
export async function processJob(
  context: CaptureContext,
  job: Parameters<typeof runJob>[1],
  options: JobOptions,
): Promise<void> {
  const { telemetry } = context;
  const outcome = await runJob(context, job, options);
  if (!outcome) return;
  const { table, versions, baselines } = outcome;
  const logFailure = (error: AuditError, version: number | null): void => {
    const level =
      error.kind === "cancelled" || error.kind === "waiting" ? "info" : error instanceof LossError ? "warn" : "error";
    telemetry.log(level, error.message, { task: "capture", table, version, kind: error.kind });
  };

  const [first] = versions?.captured ?? [];
  if (versions && first) {
    const rows = versions.captured.reduce((sum, batch) => sum + batch.rows, 0);
    telemetry.log("info", "Captured.", { table, version: first.version, versions: versions.captured.length, rows });
  }
  logGaps(telemetry, table, versions?.gaps ?? []);
  const said = new Set<string>();
  for (const { error, version } of versions?.failures ?? []) {
    if (!said.has(error.message)) logFailure(error, version);
    said.add(error.message);
  }
  for (const taken of baselines?.taken ?? []) telemetry.log("info", "A baseline was taken.", { table, ...taken });
  if (baselines?.error) logFailure(baselines.error, null);
}
