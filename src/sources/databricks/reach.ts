// How far back time travel reaches. A table's log usually lists weeks more, and a statement for each of those
// versions would only be refused again.
import { LossError } from "../../model/errors.js";
import type { Workspace } from "../../model/workspace.js";
import { readShapes } from "./shape.js";
import type { WarehouseTable } from "./table.js";

/** Short, because raising a table's retention brings versions back. */
const REMEMBER_MS = 60_000;

export function isOutOfReach(error: unknown): error is LossError {
  return error instanceof LossError && (error.reason === "retention" || error.reason === "log_expired");
}

export function knownLoss({ memory: { lost } }: WarehouseTable, version: number): LossError | undefined {
  return lost && version <= lost.through && Date.now() < lost.until ? lost.error : undefined;
}

/** `version` is out of reach. Finds by halves the last one, up to `newest`, that is so for the same reason. */
export async function learnReach(
  table: WarehouseTable,
  { version, error, newest }: { version: number; error: LossError; newest: number },
  workspace: Workspace,
): Promise<void> {
  let [through, beyond] = [version, Math.max(newest, table.memory.latest ?? 0) + 1];
  while (beyond - through > 1) {
    const middle = Math.floor((through + beyond) / 2);
    const isLost = await readShapes(table, [middle], workspace).then(
      () => false,
      (other: unknown) => isOutOfReach(other) && other.reason === error.reason,
    );
    if (isLost) through = middle;
    else beyond = middle;
  }
  table.memory.lost = { through, error, until: Date.now() + REMEMBER_MS };
}
