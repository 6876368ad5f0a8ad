// Keeps `as-of` from replaying a table's whole history. `archive.shorten_replay` says where a baseline is due.
import { storeReplayedBaseline } from "../archive/recording/baselines.js";
import type { ArchivedTable } from "../archive/recording/tables.js";
import type { Batch } from "../model/changes.js";
import { toAuditError } from "../model/errors.js";
import { wantsBaselines } from "../model/settings.js";
import { type CaptureContext, withTimeout } from "./context.js";

/** Looking reads every commit since the last baseline, so it is done about this often between two. */
const LOOKS = 16;
const LEAST_CHANGES = 10_000;

/** Whether these captures are worth a look. Inserts alone never are, since a replay needs them all. */
export function mayLengthenReplay(captured: Batch[]): boolean {
  const replaced = captured.reduce((sum, { updated, deleted }) => sum + updated + deleted, 0);
  return LOOKS * replaced > Math.random() * Math.max(LEAST_CHANGES, 4 * (captured.at(-1)?.tableRows ?? 0));
}

/** Answers are right without them, so a failure is only logged. */
export async function takeReplayedBaselines(
  { database, telemetry }: CaptureContext,
  table: ArchivedTable,
  signal: AbortSignal,
  mustYield: () => boolean = () => false,
): Promise<void> {
  const { settings } = table;
  const storeOne = (timed: AbortSignal): Promise<boolean> => storeReplayedBaseline(database, table, timed);
  try {
    while (
      wantsBaselines(settings) &&
      !mustYield() &&
      (await withTimeout(signal, settings.captureTimeoutSeconds, storeOne))
    );
  } catch (error) {
    if (signal.aborted) return;
    const message = `A baseline could not be stored from the archive's rows, so as-of takes longer. ${toAuditError(error).message}`;
    telemetry.log("warn", message, { table: table.name });
  }
}
