import type { Carry } from "./carry.js";
import type { Schema } from "./schema.js";
import type { ChangeCounts } from "./telemetry.js";

/** The rows of one version's diff, or of one baseline, as the archive stores them together. */
export interface Batch extends ChangeCounts {
  id: string;
  version: number;
  /** How many of the lines are this batch's. */
  rows: number;
  /** The table's rows after this version, where they are known. */
  tableRows?: number;
  /** Where it is not that of the batches captured with it. */
  method?: string;
}

/** What a capture hands to the archive. */
export interface EncodedChanges {
  batches: Batch[];
  /**
   * A line for each change, in pieces that may end anywhere. The last ones may not be encoded yet, so reading can still
   * fail. The fields are `version seq op paired_by partial key before after changed_columns`, parted by
   * `FIELD_DELIMITER`, and empty for a null. `null` where there are no changes.
   */
  lines: AsyncIterable<Buffer> | null;
  method: string;
  /** Archived schemas, masks applied. `null` where no row was read. */
  before: Schema | null;
  after: Schema | null;
  carry: Carry;
  keyColumns: string[];
}

/** JSON escapes every control character, so this one needs no quoting. */
export const FIELD_DELIMITER = "\x01";

/** The most changes in a block. It divides the 10,000 that the ledger hashes at a time. */
export const BLOCK_ROWS = 250;
