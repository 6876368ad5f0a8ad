// A commit file that is cut at the end of a line still parses, and only its own metrics can show what is missing. They
// are often wrong on sound tables: Spark counts empty files that it never adds, for one. So a commit is held up only
// where it has fewer files than it claims, and its rows or bytes say so too.
import { AuditError } from "../../model/errors.js";
import { isMaintenance, type KnownCommit } from "../../model/history.js";
import {
  type Actions,
  type Claims,
  type DataFile,
  liveRows,
  overwrites,
  parseLogFile,
  partitionOf,
  startWith,
} from "./actions.js";
import { commitName, type DeltaLog } from "./delta-log.js";

/** The table before the commit, as far as it is known. */
export interface Before {
  /** A remove need not repeat its file's size and statistics. */
  fileRemovedBy(remove: DataFile): DataFile;
  files(): Iterable<DataFile>;
}

/** A claim that is absent is NaN, with which every comparison is false. */
type Metric = (name: string) => number;

/** Throws where lines are missing from the end of the commit. */
export function assertWhole(version: number, commit: Actions, before: Before): void {
  if (!lacksColumnChange(commit) && !lacksRows(commit, before)) return;
  throw new AuditError(
    "corrupt",
    `The log file ${commitName(version)} is cut short: it lacks actions that its own commitInfo tells of. If a writer or a copy is still at work, this clears by itself; otherwise restore the file from a backup.`,
  );
}

/** Whether the known commit was cut short when it was polled, and the log now has more of it. */
export async function hasGrownWhole(log: DeltaLog, { version, fingerprint }: KnownCommit): Promise<boolean> {
  const bytes = await log.commitBytes(version);
  const start = bytes && startWith(bytes, fingerprint);
  if (!start) return false;
  const [cut, whole] = [parseLogFile(start, commitName(version)), parseLogFile(bytes, commitName(version))];
  // A cut that nothing showed has been archived wrongly, and only a new generation puts that right.
  const lostNothing = cut.files.length === whole.files.length && !cut.metadata === !whole.metadata;
  const { adds, removes } = shortfall(cut, metricsOf(cut.claims));
  return lostNothing || adds || removes || lacksColumnChange(cut);
}

function lacksColumnChange({ claims, metadata, files }: Actions): boolean {
  return !metadata && files.length === 0 && /^(ADD|DROP|RENAME|CHANGE|REPLACE) COLUMNS?$/.test(claims.operation ?? "");
}

function lacksRows(commit: Actions, before: Before): boolean {
  const metric = metricsOf(commit.claims);
  const short = shortfall(commit, metric);
  if (!short.adds && !short.removes) return false;
  const added = filesOf(commit, "add");
  const removed = filesOf(commit, "remove").map((remove) => before.fileRemovedBy(remove));
  const [rowsAdded, rowsRemoved] = [liveRows(added) ?? NaN, liveRows(removed) ?? NaN];
  const surplus = rowsAdded - rowsRemoved - claimedGrowth(commit.claims, metric);
  if (short.adds && (rowsAdded < rowsWritten(metric) || surplus < 0)) return true;
  if (short.removes && (rowsRemoved < rowsTaken(metric) || surplus > 0)) return true;

  const bytesOf = (files: DataFile[]): number => files.reduce((sum, { size }) => sum + size, 0);
  if (short.adds && bytesOf(added) < firstOf(metric("restoredfilessize"), metric("sourcetablesize"))) return true;
  if (!short.removes) return false;
  if (commit.files.length === 0 || (added.length === 0 && metric("deletionvectorsadded") > 0)) return true;
  const bytesRemoved = firstOf(metric("removedbytes"), metric("bytesremoved"), metric("removedfilessize"));
  const areSized = removed.every(({ size }) => size > 0);
  return (areSized && bytesOf(removed) < bytesRemoved) || leavesOverwrittenFile(commit.claims, added, removed, before);
}

/** Which kinds of action it has fewer of than it claims. With no count of files, any claim of rows implies one. */
function shortfall(commit: Actions, metric: Metric): { adds: boolean; removes: boolean } {
  const adds = firstOf(
    ...["addedfiles", "filesadded", "files", "restoredfiles", "restoredfile", "sourcenumoffiles"].map(metric),
    Math.min(1, rowsWritten(metric)),
  );
  const removes = firstOf(
    metric("removedfiles"),
    metric("removedfile"),
    metric("filesremoved"),
    Math.min(1, rowsTaken(metric)),
  );
  // A file that gets a deletion vector is removed and added again. Spark counts it as removed only at times.
  const vectors = metric("deletionvectorsadded") || 0;
  return {
    adds: filesOf(commit, "add").length < adds + vectors,
    removes: filesOf(commit, "remove").length < Math.max(removes, vectors),
  };
}

function leavesOverwrittenFile(claims: Claims, added: DataFile[], removed: DataFile[], before: Before): boolean {
  if (!overwrites(claims) || claims.parameters.predicate || claims.parameters.replaceWhere) return false;
  const [written, gone] = [new Set(added.map(partitionOf)), new Set(removed)];
  return [...before.files()].some((file) => !gone.has(file) && written.has(partitionOf(file)));
}

function rowsWritten(metric: Metric): number {
  return firstOf(metric("outputrows"), total(metric, "addedrows", "copiedrows", "updatedrows"));
}

function rowsTaken(metric: Metric): number {
  return total(metric, "deletedrows", "updatedrows", "copiedrows", "rowsdeleted", "rowsupdated", "rowscopied");
}

function claimedGrowth(claims: Claims, metric: Metric): number {
  if (isMaintenance(claims) || claims.operation === "UPDATE") return 0;
  return claims.operation === "DELETE" ? -metric("deletedrows") : metric("rowsinserted") - metric("rowsdeleted");
}

/** Spark's `numTargetFilesAdded` and delta-rs's `num_target_files_added` are both `filesadded`. */
function metricsOf({ metrics }: Claims): Metric {
  const counts = new Map<string, number>();
  for (const [name, value] of Object.entries(metrics)) {
    if (typeof value === "object" || !/^\d+$/.test(value as string)) continue;
    counts.set(name.toLowerCase().replace(/^num_?(target)?|_/g, ""), Number(value));
  }
  return (name) => counts.get(name) ?? NaN;
}

function total(metric: Metric, ...names: string[]): number {
  return names.reduce((sum, name) => sum + (metric(name) || 0), 0);
}

function firstOf(...claims: number[]): number {
  return claims.find((claim) => !Number.isNaN(claim)) ?? NaN;
}

function filesOf({ files }: Actions, wanted: "add" | "remove"): DataFile[] {
  return files.filter(({ kind }) => kind === wanted).map(({ file }) => file);
}
