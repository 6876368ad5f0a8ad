// Changes as the lines that the archive copies in.
import { join } from "node:path";
import { type Batch, FIELD_DELIMITER } from "../model/changes.js";
import { storableJson } from "../model/json-text.js";
import type { DataType, Schema } from "../model/schema.js";
import type { Comparison } from "./compare.js";
import { refuse } from "./duckdb-errors.js";
import { jsonObject, member } from "./encode.js";
import { GrowingFile } from "./growing-file.js";
import { rowTooLarge } from "./large-rows.js";
import { literal } from "./sql-text.js";
import type { StoredSide } from "./withhold.js";
import type { DuckWorkspace } from "./workspace.js";

const MANY_LINES = 100_000;
const INTEGERS: DataType[] = ["byte", "short", "integer", "long"];

/** Whole rows from `rows`, as inserts, deletes or a snapshot. */
export function wholeRows(op: "i" | "d" | "s", rows: string, side: StoredSide, key: [string, number][]): string {
  const withheld = side.isWithheld("t.c");
  const row = unless(withheld, columnsJson("t.c", side));
  return `SELECT version, '${op}' AS op, NULL AS paired_by, 0 AS partial, ${keyColumn(side, key, withheld)},
    ${op === "d" ? row : "NULL"} AS before, ${op === "d" ? "NULL" : row} AS after, NULL AS changed FROM (${rows}) t`;
}

function unless(withheld: string | null, value: string): string {
  return withheld === null ? value : `CASE WHEN NOT (${withheld}) THEN ${value} END`;
}

/** Each pair as one row: the old columns are `r0`, `r1`…, and the new ones `c0`, `c1`…. */
export function pairedRows({ before, after }: Comparison): string {
  const columns = [
    ...before.fields.map((_, i) => `r.c${i} AS r${i}`),
    ...after.fields.map((_, i) => `a.c${i} AS c${i}`),
  ];
  return `SELECT a.version, paired_by, ${columns.join(", ")}
    FROM pairs JOIN removed r ON r.rowid = removed_row JOIN added a ON a.rowid = added_row`;
}

/** Paired `rows`, as updates. Where the schema stayed the same, `before` holds only what changed. */
export function updatedRows(
  rows: string,
  comparison: Comparison,
  [before, after]: [StoredSide, StoredSide],
  key: [string, number][],
): string {
  const ifChanged = (text: (name: string, index: number) => string): string =>
    after.schema.fields
      .map(({ name }, index) => {
        const [was, is] = [comparison.column("removed", "t.r", index), comparison.column("added", "t.c", index)];
        return `CASE WHEN (${was}) IS DISTINCT FROM (${is}) THEN ${text(name, index)} END`;
      })
      .join(", ");
  const oldValue = (name: string, index: number): string => `concat(${member(name, before.json("t.r", index))})`;
  const [wasWithheld, isWithheld] = [before.isWithheld("t.r"), after.isWithheld("t.c")];
  const whole = (): string => columnsJson("t.r", before);
  const part = (): string => `concat('{', concat_ws(',', ${ifChanged(oldValue)}), '}')`;
  // With no new row to complete it, the old one is written whole.
  const partOrWhole = (): string =>
    isWithheld ? `CASE WHEN ${isWithheld} THEN ${whole()} ELSE ${part()} END` : part();
  const old = comparison.isUnchanged ? partOrWhole() : whole();
  const changed = ifChanged((name) => literal(storableJson(JSON.stringify(name))));
  return `SELECT version, 'u' AS op, paired_by[1] AS paired_by, ${Number(comparison.isUnchanged)} AS partial,
    ${keyColumn(after, key, isWithheld && `${isWithheld} AND ${wasWithheld}`)},
    ${unless(wasWithheld, old)} AS before, ${unless(isWithheld, columnsJson("t.c", after))} AS after,
    concat('[', concat_ws(',', ${changed}), ']') AS changed FROM (${rows}) t`;
}

function columnsJson(row: string, side: StoredSide): string {
  return jsonbObject(side.schema.fields.map(({ name }, index) => [name, side.json(row, index)]));
}

// In the order in which jsonb keeps them, which spares Postgres a sort for each row.
function jsonbObject(members: [string, string][]): string {
  return jsonObject(members.toSorted(([a], [b]) => a.length - b.length || (a < b ? -1 : 1)));
}

/** The key's column, if it is one integer. A block of neighbouring numbers costs the key index least, so they are sent in order. */
export function numberColumn(schema: Schema, [only, second]: [string, number][]): string | null {
  return only && !second && INTEGERS.includes(schema.fields[only[1]]?.type ?? "void") ? `c${only[1]}` : null;
}

function keyColumn(side: StoredSide, key: [string, number][], withheld: string | null): string {
  if (key.length === 0) return "NULL AS key";
  return `${unless(withheld, jsonbObject(key.map(([name, index]) => [name, side.json("t.c", index)])))} AS key`;
}

/** The changes of one `op`, over all batches. */
export interface Changes {
  query: string;
  rows: number;
}

function numbered(changes: Changes[], batches: Batch[]): string {
  if (batches.length > 1) {
    const all = changes.map(({ query }) => query).join(" UNION ALL ");
    return `SELECT row_number() OVER (PARTITION BY version) AS seq, * FROM (${all})`;
  }
  // To number a union, DuckDB would hold all of it before it wrote the first line.
  const earlier = (index: number): number => changes.slice(0, index).reduce((sum, { rows }) => sum + rows, 0);
  return changes
    .map(({ query }, index) => `SELECT ${earlier(index)} + row_number() OVER () AS seq, * FROM (${query})`)
    .join(" UNION ALL ");
}

/** Starts to number the changes, and to write their lines. */
export async function writeLines(
  workspace: DuckWorkspace,
  changes: Changes[],
  batches: Batch[],
  maxRowBytes: number,
): Promise<GrowingFile | null> {
  if (changes.length === 0) return null;
  if (batches.reduce((sum, { rows }) => sum + rows, 0) > MANY_LINES) await workspace.useOneThread();
  const tooLarge = refuse("limit", rowTooLarge(maxRowBytes).message);
  const bytes = "coalesce(strlen(before::VARCHAR), 0), coalesce(strlen(after::VARCHAR), 0)";
  const path = join(workspace.folder, "changes");
  const written = workspace.run(`
    COPY (
      SELECT version, seq,
        CASE WHEN greatest(${bytes}) > ${maxRowBytes} THEN ${tooLarge} ELSE op END,
        paired_by, partial, key, before, after, changed
      FROM (${numbered(changes, batches)})
    ) TO ${literal(path)}
    (FORMAT csv, HEADER false, DELIMITER '${FIELD_DELIMITER}', QUOTE '', ESCAPE '', USE_TMP_FILE false)`);
  return new GrowingFile(path, written);
}
