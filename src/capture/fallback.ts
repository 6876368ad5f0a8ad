// The quiet-table trap: once a table's last commit is older than its file retention, the next commit makes a warehouse
// refuse time travel to it at once. The archive knows that version's rows too, so the diff is made against those.
import { commitsOf, type StoredCommit } from "../archive/commits.js";
import { reading } from "../archive/cursor.js";
import { PostgresError } from "../archive/database.js";
import { rowsAsOf, schemaAsOf } from "../archive/replay.js";
import type { ArchivedTable } from "../archive/tables.js";
import { AuditError, LossError } from "../model/errors.js";
import { renameOf } from "../model/history.js";
import { containsType, type DataType, logicalSchema, REDACTED, type Schema } from "../model/schema.js";
import type { StagedDiff, StagedRows } from "../model/source.js";
import type { Workspace } from "../model/workspace.js";
import { stageEncodedRows } from "../rows/decode.js";
import type { CaptureContext } from "./context.js";
import type { TableRules } from "./table-rules.js";

/** A masked diff of `commit`. It throws `refusal`, with the reason added, where the archive can't stand in. */
export async function diffAgainstArchive(
  context: CaptureContext,
  table: ArchivedTable,
  commit: StoredCommit,
  rules: TableRules,
  workspace: Workspace,
  refusal: LossError,
): Promise<StagedDiff> {
  const lost = (why: string): LossError =>
    new LossError("retention", `${refusal.message} The archive can't stand in: ${why}`);
  if (commit.version === 0) throw refusal;
  const source = await context.sources.of(table.settings, workspace.signal);
  const snapshot = await source.snapshot(table.settings, commit, workspace);
  const added = rules.mask(snapshot.rows);
  if (containsType(added.schema, REDACTED)) throw lost("it does not know the old values of redacted columns.");

  let removed: StagedRows;
  try {
    removed = await stageArchivedRows(context, table, commit.version - 1, commit.version, workspace);
  } catch (error) {
    if (!(error instanceof PostgresError) || error.sqlState !== "DA409") throw error;
    const [pending] = await commitsOf(context.database, table, { status: "pending", to: commit.version - 1, limit: 1 });
    if (!pending) throw lost(error.message);
    throw new AuditError(
      "waiting",
      `This version is compared with the archive, once version ${pending.version} is captured.`,
    );
  }
  if (maskedPaths(removed.schema) !== maskedPaths(added.schema) && renameOf(commit) === null) {
    throw lost("its rows were stored with other masks.");
  }

  const rename = renameOf(commit);
  const [before, after] = rename
    ? byPlace(removed.schema, added.schema)
    : [removed.schema, logicalSchema(added.schema)];
  return {
    ...snapshot,
    commits: 1,
    removed: { ...removed, schema: before },
    added: { ...added, schema: after },
    matchBy: rename ? "id" : "name",
    hasRowIds: false,
    method: snapshot.method.replace(/^[^+]*/, "archive"),
  };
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

function maskedPaths(schema: Schema): string {
  return (
    JSON.stringify(logicalSchema(schema))
      .match(/"name":"(?:[^"\\]|\\.)*","type":"(hashed|redacted)"/g)
      ?.sort()
      .join() ?? ""
  );
}

// A rename moves no column, so across one, a column's place is its identity.
function byPlace(...schemas: [Schema, Schema]): [Schema, Schema] {
  const numbered = (type: DataType): DataType => {
    if (typeof type === "string") return type;
    if (type.type === "array") return { ...type, elementType: numbered(type.elementType) };
    if (type.type === "map") return { ...type, keyType: numbered(type.keyType), valueType: numbered(type.valueType) };
    return { ...type, fields: type.fields.map((field, id) => ({ name: field.name, type: numbered(field.type), id })) };
  };
  return schemas.map(numbered) as [Schema, Schema];
}
