// Which rows of which files a commit's diff has to read.
import { type MatchBy, matchFields } from "../../model/column-matching.js";
import { childTypes, type DataType, isStruct, sameName, type Schema } from "../../model/schema.js";
import type { DataFile, DeletionVector, Metadata } from "./actions.js";
import { paddingOf } from "./char-padding.js";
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

/** Operations whose new columns are new to the table, so that no older file can hold them. */
const ADDS_FRESH_COLUMNS = /^(ADD COLUMNS?|WRITE|MERGE|STREAMING UPDATE|COPY INTO|UPDATE SCHEMA|REPLACE COLUMNS)$/;

export function matchByOf({ before, after, operation }: Step): MatchBy {
  // A replaced table numbers its columns afresh, so equal ids mean nothing across it.
  const replaces = /REPLACE TABLE|CLONE/.test(operation.name ?? "") || operation.overwrites;
  return replaces || before.metadata.id !== after.metadata.id ? "name" : "id";
}

/** Whether files that the commit did not touch can read differently after it, as when RESTORE brings a column back. */
export function changesUntouchedFiles(step: Step, before: Schema, after: Schema): boolean {
  const matchBy = matchByOf(step);
  const addsFresh = ADDS_FRESH_COLUMNS.test(step.operation.name ?? "");

  function differs(was: DataType, is: DataType): boolean {
    if (!isStruct(was) || !isStruct(is)) {
      return childTypes(is).some((child, index) => differs(childTypes(was)[index] ?? child, child));
    }
    return matchFields(was, is, matchBy).some((from, index) => {
      const [old, field] = [was.fields[from], is.fields[index]];
      if (!old || !field) return !addsFresh;
      if (paddingOf(old) !== paddingOf(field)) return true;
      return !sameName(old.physicalName ?? old.name, field.physicalName ?? field.name) || differs(old.type, field.type);
    });
  }

  // A partition value is text, which another type may parse to another value.
  const partitioning = ({ partitionColumns }: Metadata, { fields }: Schema): string => {
    const columns = fields.filter(({ name }) => partitionColumns.some((column) => sameName(column, name)));
    return JSON.stringify(columns.map((field) => [field.physicalName ?? field.name, field.type]));
  };
  return (
    differs(before, after) || partitioning(step.before.metadata, before) !== partitioning(step.after.metadata, after)
  );
}

export function wholeFiles(version: number, files: DataFile[]): FileRows[] {
  return files.map((file) => ({ version, file }));
}

export function touchedRows(step: Step, root: string): FileDiff {
  const { version } = step;
  // OPTIMIZE says that it changed no data. Where the log's row counts disagree, it is read all the same.
  const [rowsBefore, rowsAfter] = [liveRows(step.removed), liveRows(step.added)];
  if (step.onlyRearranges && (rowsBefore === rowsAfter || rowsBefore === null || rowsAfter === null)) {
    if (step.removed.length > 0 === step.added.length > 0) return { removed: [], added: [] };
  }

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

/** `null` where the log does not say. */
export function liveRows(files: DataFile[]): number | null {
  if (files.some(({ numRecords }) => numRecords === null)) return null;
  return files.reduce((sum, file) => sum + (file.numRecords ?? 0) - (file.deletionVector?.cardinality ?? 0), 0);
}
