// Which rows of which files a commit's diff has to read.
import type { MatchBy } from "../../model/column-matching.js";
import { type DataFile, type DeletionVector, liveRows, partitionOf } from "./actions.js";
import { fileId } from "./live-files.js";
import { resolveLogPath } from "./locations.js";
import { samePartition, type Step } from "./log-replay.js";

/** Rows of one file: those that its own vector leaves, and of these, if `onlyDeletedBy` is set, only those that it deletes. */
export interface FileRows {
  version: number;
  file: DataFile;
  onlyDeletedBy?: DeletionVector;
}

export interface FileDiff {
  removed: FileRows[];
  added: FileRows[];
}

export function matchByOf({ before, after, operation }: Step): MatchBy {
  // A replaced table numbers its columns afresh, so equal ids mean nothing across it.
  const replaces = /REPLACE TABLE|CLONE/.test(operation.name ?? "") || operation.overwrites;
  return replaces || before.metadata.id !== after.metadata.id ? "name" : "id";
}

export function wholeFiles(version: number, files: DataFile[]): FileRows[] {
  return files.map((file) => ({ version, file }));
}

/** Whether it is OPTIMIZE or the like, and as far as the statistics tell, leaves each partition as many rows. */
export function goesUnread({ onlyRearranges, removed, added }: Step): boolean {
  if (!onlyRearranges) return false;
  const partitions = new Map<string, [DataFile[], DataFile[]]>();
  for (const side of [0, 1] as const) {
    for (const file of side === 0 ? removed : added) {
      const sides = partitions.get(partitionOf(file)) ?? [[], []];
      partitions.set(partitionOf(file), sides);
      sides[side].push(file);
    }
  }
  return [...partitions.values()].every(([was, is]) => {
    const [rowsBefore, rowsAfter] = [liveRows(was), liveRows(is)];
    return was.length > 0 && (rowsBefore === null || rowsAfter === null ? is.length > 0 : rowsBefore === rowsAfter);
  });
}

/** The table's files before a step, from those after it. */
export function filesBefore({ removed, added }: Step, after: DataFile[], root: string): DataFile[] {
  const isNew = new Set(added.map((file) => fileId(root, file)));
  return after.filter((file) => !isNew.has(fileId(root, file))).concat(removed);
}

export function touchedRows(step: Step, root: string): FileDiff {
  const { version } = step;
  const diff: FileDiff = { removed: [], added: [] };
  const unmatched = new Set(step.removed);
  const removedAt = new Map(step.removed.map((file) => [resolveLogPath(root, file.path), file]));
  for (const file of step.added) {
    const was = removedAt.get(resolveLogPath(root, file.path));
    if (!was || !samePartition(was, file) || !unmatched.delete(was)) {
      diff.added.push({ version, file });
      continue;
    }
    // A file that is removed and added again has a new deletion vector: only the difference changed.
    if (file.deletionVector) diff.removed.push({ version, file: was, onlyDeletedBy: file.deletionVector });
    if (was.deletionVector) diff.added.push({ version, file, onlyDeletedBy: was.deletionVector });
  }
  diff.removed = diff.removed.concat(wholeFiles(version, [...unmatched]));
  return diff;
}
