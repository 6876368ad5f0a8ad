// Log clean-up can leave commits with no checkpoint before them. On a quiet table that includes the newest commit: it
// writes a checkpoint, and everything older goes at once. The table can't be rebuilt at such a version, but the commit
// still names the files that it added and removed, which is what Delta's own change feed goes by.
import type { Workspace } from "../../model/workspace.js";
import { type DataFile, liveRows } from "./actions.js";
import { readCheckpoint } from "./checkpoint.js";
import { assertWhole } from "./cut-commit.js";
import type { DeltaLog } from "./delta-log.js";
import { commitsOf, plainStep, type Step } from "./log-replay.js";
import { inForce } from "./table-metadata.js";

/** The steps from `first` to at most `last`, as far as the next checkpoint. None where the first can't be known. */
export async function orphanSteps(log: DeltaLog, first: number, last: number, workspace: Workspace): Promise<Step[]> {
  const checkpoint = (await log.listAll()).checkpoints.findLast(({ version }) => version >= first);
  if (!checkpoint) return [];
  const { metadata, protocol, files: live } = await readCheckpoint(log, checkpoint, workspace, true);
  if (!metadata || !protocol) return [];
  const shape = { metadata: inForce(metadata, protocol), protocol };
  const isWhole = ({ size, partitionValues }: DataFile): boolean =>
    size > 0 && Object.keys(partitionValues).length === metadata.partitionColumns.length;

  const steps: Step[] = [];
  let version = first;
  for await (const commit of commitsOf(log, first, checkpoint.version)) {
    // The checkpoint's schema is known to hold only back to the last commit that set one.
    if (!commit || commit.metadata || commit.protocol) return [];
    if (version <= last && version === first + steps.length) {
      const files = (wanted: string): DataFile[] =>
        commit.files.filter(({ kind }) => kind === wanted).map(({ file }) => file);
      const [removed, added] = [files("remove"), files("add")];
      const step = plainStep(version, commit, shape);
      if (version === checkpoint.version) step.rowsAfter = liveRows(live.map(({ file }) => file));
      // An add that changes no data and replaces nothing may repeat a file that the table holds, to update its statistics.
      const mayRepeat = removed.length === 0 && commit.files.some(({ dataChange }) => !dataChange);
      const isClear = !mayRepeat && removed.every(isWhole);
      assertWhole(version, commit, { fileRemovedBy: (remove) => remove, files: () => [] });
      if (isClear) steps.push({ ...step, removed, added });
      else if (step.onlyRearranges) steps.push(step);
    }
    version++;
  }
  return steps;
}
