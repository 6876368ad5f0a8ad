import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { AuditError } from "../../model/errors.js";
import type { Workspace } from "../../model/workspace.js";
import { type Actions, addAction, noActions, parseLogFile } from "./actions.js";
import type { Checkpoint, DeltaLog } from "./delta-log.js";
import { assertAllowed, fileName, resolveLogPath } from "./locations.js";
import { hasCorruptPage } from "./page-checksums.js";
import { columnsOf, fileList, type ParquetColumn, readFooters } from "./parquet-footer.js";

const ADD_FIELDS = ["path", "size", "partitionValues", "deletionVector", "baseRowId"];

/** The live files, metadata and protocol of a classic, multi-part or v2 checkpoint. */
export async function readCheckpoint(
  log: DeltaLog,
  checkpoint: Checkpoint,
  workspace: Workspace,
  withFiles: boolean,
): Promise<Actions> {
  const actions = noActions();
  for (const name of checkpoint.names) {
    const location = `${log.folder}/${name}`;
    if (!name.endsWith(".json")) await readParquet(log, location, workspace, withFiles, actions);
    else Object.assign(actions, parseLogFile((await log.store.read(location, log.signal)) ?? missing(location), name));
  }
  for (const sidecar of withFiles ? actions.sidecars : []) {
    const location = resolveLogPath(`${log.folder}/_sidecars`, sidecar);
    assertAllowed(location, log.root, []);
    await readParquet(log, location, workspace, true, actions);
  }
  if (!actions.metadata || !actions.protocol) throw damaged(checkpoint.names[0] ?? "", "has no metadata");
  // A checkpoint's removes are tombstones for VACUUM: they say nothing about its adds.
  return { ...actions, files: actions.files.filter(({ kind }) => kind === "add") };
}

async function readParquet(
  log: DeltaLog,
  location: string,
  workspace: Workspace,
  withFiles: boolean,
  into: Actions,
): Promise<void> {
  const target = join(workspace.folder, `${randomUUID()}.parquet`);
  const { path } = (await log.store.localCopy(location, target, log.signal)) ?? missing(location);
  try {
    if (await hasCorruptPage(path, log.signal)) throw damaged(location, "is corrupt");
    const columns = columnsOf((await readFooters(workspace, [path])).get(path)?.layout ?? "[]");
    const file = `read_parquet(${fileList([path])}, hive_partitioning = false)`;
    const has = (action: string): boolean => fieldsOf(columns, action).length > 0;
    const selects = [
      ["metaData", "id"],
      ["protocol", "minReaderVersion"],
      ["sidecar", "path"],
    ]
      .filter(([action = ""]) => has(action))
      .map(
        ([action, field]) => `SELECT to_json({${action}: ${action}}) FROM ${file} WHERE ${action}.${field} IS NOT NULL`,
      );
    if (withFiles && has("add")) {
      selects.push(`SELECT to_json({add: ${addFields(columns)}}) FROM ${file} WHERE "add".path IS NOT NULL`);
    }
    const lines = `SELECT line::VARCHAR AS line FROM (${selects.join(" UNION ALL ")}) t(line)`;
    for (const { line } of selects.length > 0 ? await workspace.query<{ line: string }>(lines) : []) {
      addAction(into, line);
    }
  } catch (error) {
    const isDamage = error instanceof AuditError ? error.kind === "corrupt" : error instanceof TypeError;
    throw isDamage ? damaged(location, "is corrupt") : error;
  } finally {
    await rm(target, { force: true });
  }
}

// Of the statistics, which are most of a checkpoint, only the row count is kept.
function addFields(columns: ParquetColumn[]): string {
  const fields = fieldsOf(columns, "add");
  const has = (name: string, among = fields): boolean => among.some((field) => field.name === name);
  const counts = ["NULL::BIGINT"];
  if (has("numRecords", fieldsOf(fields, "stats_parsed"))) counts.push('"add".stats_parsed.numRecords');
  if (has("stats")) counts.push(`try(("add".stats ->> '$.numRecords')::BIGINT)`);
  const members = ADD_FIELDS.filter((name) => has(name)).map((name) => `${name}: "add".${name}`);
  return `{${members.join(", ")}, numRecords: coalesce(${counts.join(", ")})}`;
}

function fieldsOf(columns: ParquetColumn[], name: string): ParquetColumn[] {
  const shape = columns.find((column) => column.name === name)?.shape;
  return shape?.kind === "struct" ? shape.fields : [];
}

function missing(location: string): never {
  throw damaged(location, "is missing");
}

function damaged(location: string, how: string): AuditError {
  return new AuditError("corrupt", `The checkpoint file ${fileName(location)} ${how}. Restore it from a backup.`);
}
