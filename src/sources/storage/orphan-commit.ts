// Log clean-up can leave commits with no checkpoint before them. On a quiet table that includes the newest commit: it
// writes a checkpoint, and everything older goes at once. The table can't be rebuilt at such a version, but the commit
// still names the files that it added and removed, which is what Delta's own change feed goes by.
import type { Workspace } from "../../model/workspace.js";
import type { DataFile } from "./actions.js";
import { readCheckpoint } from "./checkpoint.js";
import type { DeltaLog } from "./delta-log.js";
import { commitsOf, type Step } from "./log-replay.js";

/** The steps from `first` to at most `last`, as far as the next checkpoint. None where the first can't be known. */
export async function orphanSteps(log: DeltaLog, first: number, last: number, workspace: Workspace): Promise<Step[]> {
  const checkpoint = (await log.listAll()).checkpoints.findLast(({ version }) => version >= first);
  if (!checkpoint) return [];
  const { metadata, protocol } = await readCheckpoint(log, checkpoint, workspace, false);
  if (!metadata || !protocol) return [];
  const shape = { metadata, protocol };
  const isWhole = ({ size, partitionValues }: DataFile): boolean =>
    size > 0 && Object.keys(partitionValues).length === metadata.partitionColumns.length;

  const steps: Step[] = [];
  let version = first;
  for await (const commit of commitsOf(log, first, checkpoint.version)) {
    // The checkpoint's schema is known to hold only back to the last commit that set one.
    if (!commit || commit.metadata || commit.protocol) return [];
    const changing = commit.files.filter(({ dataChange }) => dataChange);
    const files = (wanted: string): DataFile[] =>
      changing.filter(({ kind }) => kind === wanted).map(({ file }) => file);
    const isClear = [0, commit.files.length].includes(changing.length) && files("remove").every(isWhole);
    if (isClear && version <= last && version === first + steps.length) {
      steps.push({
        version,
        fingerprint: commit.fingerprint,
        before: shape,
        after: shape,
        removed: files("remove"),
        added: files("add"),
        onlyRearranges: false,
        operation: { name: null, overwrites: false },
      });
    }
    version++;
  }
  return steps;
}
