import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { COPY_DELIMITER } from "../model/changes.js";
import { storableJson } from "../model/json-text.js";
import type { Schema } from "../model/schema.js";
import type { Workspace } from "../model/workspace.js";
import type { Comparison } from "./compare.js";
import { refuse } from "./duckdb-errors.js";
import { encode, jsonObject, member } from "./encode.js";
import { literal } from "./sql-text.js";

const FILE_BYTES = 32 * 2 ** 20;

/** Where the lines go: the archive's batch for each version, and the partition of `archive.changes`. */
export interface Destination {
  batches: { id: string; version: number }[];
  period: number;
  maxRowBytes: number;
}

/** Whole rows from `rows`, as inserts, deletes or a snapshot. */
export function wholeRows(op: "i" | "d" | "s", rows: string, schema: Schema, key: [string, number][]): string {
  const row = columnsJson("t.c", schema);
  return `SELECT version, '${op}' AS op, NULL AS paired_by, false AS partial, ${keyJson("t", schema, key)} AS key,
    ${op === "d" ? row : "NULL"} AS before, ${op === "d" ? "NULL" : row} AS after, NULL AS changed FROM (${rows}) t`;
}

/** Each pair as one row: the old columns are `r0`, `r1`…, and the new ones `c0`, `c1`…. */
export function pairedRows({ before, after }: Comparison): string {
  const columns = [...before.fields.map((_, i) => `r.c${i} AS r${i}`), ...after.fields.map((_, i) => `a.c${i}`)];
  return `SELECT a.version, paired_by, ${columns.join(", ")}
    FROM pairs JOIN removed r ON r.rowid = removed_row JOIN added a ON a.rowid = added_row`;
}

/** Paired `rows`, as updates. Where the schema stayed the same, `before` holds only what changed. */
export function updatedRows(rows: string, comparison: Comparison, key: [string, number][]): string {
  const { before, after, isUnchanged } = comparison;
  const ifChanged = (text: (name: string, index: number) => string): string =>
    after.fields
      .map(({ name }, index) => {
        const [was, is] = [comparison.column("removed", "t.r", index), comparison.column("added", "t.c", index)];
        return `CASE WHEN (${was}) IS DISTINCT FROM (${is}) THEN ${text(name, index)} END`;
      })
      .join(", ");
  const oldValue = (name: string, index: number): string =>
    `concat(${member(name, encode(`t.r${index}`, before.fields[index]?.type ?? "void"))})`;
  const old = isUnchanged ? `concat('{', concat_ws(',', ${ifChanged(oldValue)}), '}')` : columnsJson("t.r", before);
  const changed = ifChanged((name) => literal(storableJson(JSON.stringify(name))));
  return `SELECT version, 'u' AS op, paired_by[1] AS paired_by, ${isUnchanged} AS partial,
    ${keyJson("t", after, key)} AS key, ${old} AS before, ${columnsJson("t.c", after)} AS after,
    concat('[', concat_ws(',', ${changed}), ']') AS changed FROM (${rows}) t`;
}

function columnsJson(prefix: string, schema: Schema): string {
  return jsonObject(schema.fields.map(({ name, type }, index) => [name, encode(`${prefix}${index}`, type)]));
}

function keyJson(row: string, schema: Schema, key: [string, number][]): string {
  if (key.length === 0) return "NULL";
  const value = (index: number): string =>
    index < 0 ? "'null'" : encode(`${row}.c${index}`, schema.fields[index]?.type ?? "void");
  return jsonObject(key.map(([name, index]) => [name, value(index)]));
}

/** Numbers and salts the changes, and writes them for `COPY`. */
export async function writeCopyFiles(workspace: Workspace, changes: string[], to: Destination): Promise<string[]> {
  const first = to.batches[0];
  if (!first || changes.length === 0) return [];
  const isRun = to.batches.length > 1;
  const batch = isRun ? `[${to.batches.map(({ id }) => id).join(", ")}][version - ${first.version} + 1]` : first.id;
  // DuckDB's own random numbers are predictable. These salts come from a secret that is then thrown away.
  const salt = `sha256(concat('${randomBytes(16).toString("hex")}', version, ':', seq))[1:32]`;
  const tooLarge = refuse(
    "limit",
    `A row is larger than maxRowBytes (${to.maxRowBytes}) as JSON. Raise that setting, or leave the large column out with an "ignore" mask.`,
  );
  const bytes = "coalesce(strlen(before::VARCHAR), 0), coalesce(strlen(after::VARCHAR), 0)";
  const [written] = await workspace.query<{ Files: string[] }>(`
    COPY (
      SELECT ${batch}, seq, ${to.period}, ${salt},
        CASE WHEN greatest(${bytes}) > ${to.maxRowBytes} THEN ${tooLarge} ELSE op END,
        paired_by, partial, key, before, after, changed
      FROM (SELECT *, row_number() OVER (${isRun ? "PARTITION BY version" : ""}) AS seq
            FROM (${changes.join(" UNION ALL ")}))
    ) TO ${literal(join(workspace.folder, "changes"))}
    (FORMAT csv, HEADER false, DELIMITER '${COPY_DELIMITER}', QUOTE '', ESCAPE '', FILE_SIZE_BYTES ${FILE_BYTES}, RETURN_FILES)`);
  return written?.Files ?? [];
}
