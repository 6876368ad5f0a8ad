// How the archive's rows at a version differ from the table's own.
import type { StagedRows } from "../model/source.js";
import { Comparison } from "./compare.js";
import { encode, jsonObject } from "./encode.js";
import { eachCopy, netByDigest } from "./net.js";
import { pair } from "./pair.js";
import { withinMemory } from "./spool.js";
import { literal } from "./sql-text.js";
import type { DuckWorkspace } from "./workspace.js";

const EXAMPLES = 10;

export interface DifferingRow {
  /** The JSON of its key, or of all of it where the table has none. */
  row: string;
  /** Where both have a row with that key, the columns that differ. */
  columns: string[] | null;
  isInArchive: boolean;
}

export interface Differences {
  /** The table's rows. */
  rows: number;
  onlyInArchive: number;
  onlyInTable: number;
  /** The first few. */
  examples: DifferingRow[];
}

/** Both have the same schema. `key` are places in it. */
export async function differencesOf(
  workspace: DuckWorkspace,
  archived: StagedRows,
  live: StagedRows,
  key: number[],
): Promise<Differences> {
  const { schema } = archived;
  const [inArchive, inTable] = await withinMemory(workspace, archived, live);
  const comparison = new Comparison(schema, schema, "name");
  const sides = { removed: orNoRows(inArchive), added: orNoRows(inTable) };
  await netByDigest(workspace, sides, comparison);
  await pair(workspace, comparison, { key, hasRowIds: false, updates: [] });
  const [counts] = await workspace.query<Record<"rows" | "removed" | "added", bigint | null>>(
    `SELECT (SELECT sum(n)::BIGINT FROM (${sides.added.query})) AS rows,
       (SELECT count(*) FROM removed) AS removed, (SELECT count(*) FROM added) AS added`,
  );

  const shown = key.length > 0 ? key : schema.fields.map((_, index) => index);
  const json = jsonObject(
    shown.map((at) => [schema.fields[at]?.name ?? "", encode(`t.c${at}`, schema.fields[at]?.type ?? "void")]),
  );
  const changed = schema.fields.map(
    ({ name }, at) => `CASE WHEN r.c${at} IS DISTINCT FROM t.c${at} THEN ${literal(name)} END`,
  );
  const alone = (side: string): string =>
    `SELECT left(${json}, 500), NULL, ${side === "removed"} FROM (
       SELECT * FROM ${side} WHERE rowid NOT IN (SELECT ${side}_row FROM pairs) LIMIT ${EXAMPLES}) t`;
  const examples = await workspace.query<DifferingRow>(
    `SELECT left(${json}, 500) AS row, list_filter([${changed.join(", ")}], lambda name: name IS NOT NULL) AS columns, true AS "isInArchive"
     FROM (SELECT * FROM pairs LIMIT ${EXAMPLES}) JOIN removed r ON r.rowid = removed_row JOIN added t ON t.rowid = added_row
     UNION ALL ${alone("removed")} UNION ALL ${alone("added")} ORDER BY columns NULLS LAST, row LIMIT ${EXAMPLES}`,
  );
  const [rows, onlyInArchive, onlyInTable] = [counts?.rows, counts?.removed, counts?.added].map((n) => Number(n ?? 0));
  return { rows: rows ?? 0, onlyInArchive: onlyInArchive ?? 0, onlyInTable: onlyInTable ?? 0, examples };
}

function orNoRows(rows: StagedRows): StagedRows {
  return { ...rows, query: rows.query ?? `SELECT *, 1::BIGINT AS n FROM (${eachCopy(rows)})` };
}
