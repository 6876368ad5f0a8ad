import type { Carry } from "./carry.js";
import type { Schema } from "./schema.js";
import type { ChangeCounts } from "./telemetry.js";

/** The rows of one version's diff, or of one baseline, as the archive stores them together. */
export interface Batch extends ChangeCounts {
  id: string;
  version: number;
  /** How many lines of the COPY files are this batch's. */
  rows: number;
}

/** What a capture hands to the archive: bounded files, finished before the transaction starts. */
export interface EncodedChanges {
  batches: Batch[];
  /** Lines of `COPY_COLUMNS`, parted by `COPY_DELIMITER`, never quoted. */
  files: string[];
  period: number;
  method: string;
  /** Archived schemas, masks applied. `null` where no row was read. */
  before: Schema | null;
  after: Schema | null;
  carry: Carry;
  keyColumns: string[];
}

export const COPY_COLUMNS = "batch_id, seq, period, salt, op, paired_by, partial, key, before, after, changed_columns";

/** JSON escapes every control character, so this one needs no quoting. */
export const COPY_DELIMITER = "\x01";
