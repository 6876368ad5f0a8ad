// Other readers start from the newest checkpoint, so where that is wrong they see rows that no commit gave the table.
import { AuditError } from "../../model/errors.js";
import type { Workspace } from "../../model/workspace.js";
import { readCheckpoint } from "./checkpoint.js";
import type { DeltaLog } from "./delta-log.js";
import { fileId } from "./live-files.js";
import { LogReplay } from "./log-replay.js";

/** Fails unless the newest checkpoint by `version` holds the files that the commits before it leave. */
export async function assertCheckpointAgrees(log: DeltaLog, version: number, workspace: Workspace): Promise<void> {
  const checkpoint = (await log.listAll()).checkpoints.find((at) => at.version <= version);
  if (!checkpoint) return;
  const { files } = await new LogReplay(true).stateAt(log, checkpoint.version, "by commits", workspace);
  const committed = new Set(files.map((file) => fileId(log.root, file)));
  const listed = new Set(
    (await readCheckpoint(log, checkpoint, workspace, true)).files.map(({ file }) => fileId(log.root, file)),
  );
  if (listed.size === committed.size && [...listed].every((id) => committed.has(id))) return;
  throw new AuditError(
    "corrupt",
    `The checkpoint at version ${checkpoint.version} does not hold the files that the commits do, so the table's readers see other rows than its log records. The archive follows the commits. Remove that checkpoint while they are still there.`,
  );
}
