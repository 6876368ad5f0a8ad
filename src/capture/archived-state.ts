// The archive's rows and the table's, staged so that they can be compared.
import { reading } from "../archive/database/cursor.js";
import { erasedSubjects } from "../archive/erasure/erasures.js";
import { rowsAsOf, schemaAsOf } from "../archive/questions/replay.js";
import type { ArchivedTable } from "../archive/recording/tables.js";
import { fieldIndex, logicalSchema } from "../model/schema.js";
import type { StagedRows } from "../model/source.js";
import type { Workspace } from "../model/workspace.js";
import { stageEncodedRows } from "../rows/decode.js";
import { withoutHiddenValues, withoutSubjects } from "../rows/unknowable.js";
import type { CaptureContext } from "./context.js";
import type { TableRules } from "./table-rules.js";

export interface ComparableRows {
  rows: StagedRows;
  /** The redacted and erased columns, whose values the archive does not know. */
  hidden: string[];
  /** The rows of erased subjects are left out. */
  lacksSubjects: boolean;
}

/** The archive's rows at `version`, staged as rows of `stagedAs`. */
export function stageArchivedRows(
  { database }: CaptureContext,
  table: ArchivedTable,
  version: number,
  stagedAs: number,
  workspace: Workspace,
): Promise<StagedRows> {
  return reading(
    database,
    async (transaction) => {
      const schema = await schemaAsOf(transaction, table, version);
      return stageEncodedRows(workspace, rowsAsOf(transaction, table, version), schema, stagedAs);
    },
    workspace.signal,
  );
}

/** The table's own rows at `version`, reduced to what the archive would hold of them. */
export async function asArchived(
  { database }: CaptureContext,
  table: ArchivedTable,
  version: number,
  rules: TableRules,
  unmasked: StagedRows,
): Promise<ComparableRows> {
  const masked = rules.mask(unmasked);
  const subjects = (await erasedSubjects(database, table, version, logicalSchema(masked.schema))).map((erased) => ({
    ...erased,
    columns: erased.names.map((name) => fieldIndex(masked.schema, name)),
  }));
  return {
    ...withoutHiddenValues(withoutSubjects(masked, subjects), (path) => rules.isErased(path)),
    lacksSubjects: subjects.length > 0,
  };
}
