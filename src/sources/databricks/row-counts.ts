import { noteSql, type Result } from "./result.js";
import { versionSql } from "./shape.js";
import type { WarehouseTable } from "./table.js";

/** Delta answers `count(*)` from the log's statistics where it can. A sum makes it open the files. */
export function countNoteSql(table: WarehouseTable, version: number, opensFiles = false): string {
  const count = opensFiles ? "coalesce(sum(1L), 0L)" : "count(*)";
  return noteSql(version, `'rows', (SELECT ${count} FROM ${versionSql(table, version)})`);
}

/** By version. */
export function rowCountsIn({ notes }: Result): Map<number, number> {
  return new Map(notes.flatMap(({ version, rows }) => (rows === undefined ? [] : [[version, Number(rows)]])));
}
