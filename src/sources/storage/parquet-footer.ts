import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { AuditError } from "../../model/errors.js";
import type { Workspace } from "../../model/workspace.js";
import { literal } from "../../rows/sql-text.js";
import { copyWithoutAnnotations, hasAnnotation, isForeign } from "./annotations.js";

/** A column as DuckDB presents it, with the field id that DuckDB's own types leave out. */
export interface ParquetColumn {
  name: string;
  id: number | null;
  /** Its index among the footer's schema elements. */
  place: number;
  shape:
    | { kind: "atomic"; type: string }
    // DuckDB presents a repeated group of one field as that field alone.
    | { kind: "struct"; fields: ParquetColumn[]; isUnwrapped: boolean }
    | { kind: "list"; element: ParquetColumn }
    | { kind: "map"; key: ParquetColumn; value: ParquetColumn };
}

export interface ParquetFooter {
  /** Equal for files that one `read_parquet` may read together. */
  layout: string;
  /** A copy to read in the file's place, where DuckDB refuses one of its annotations outright. */
  copy?: string;
  rows: number;
  /** The largest row group, uncompressed. */
  block: { bytes: number; rows: number };
  /** Spark's notes on how it wrote dates and times. */
  writer: Record<string, string | undefined>;
}

/** name, repetition, children, converted type, field id, DuckDB's type */
type SchemaElement = [string, string | null, number | null, string | null, number | null, string | null];

const WRITER_KEYS = ["version", "legacyDateTime", "legacyINT96", "timeZone"].map((key) => `'org.apache.spark.${key}'`);

export function fileList(paths: string[]): string {
  return `[${paths.map(literal).join(", ")}]`;
}

/** By path. */
export async function readFooters(workspace: Workspace, paths: string[]): Promise<Map<string, ParquetFooter>> {
  try {
    return await queryFooters(workspace, paths);
  } catch (error) {
    const copies = new Map<string, string>();
    for (const path of error instanceof AuditError && error.kind !== "cancelled" ? paths : []) {
      if (!(await hasAnnotation(path, isForeign))) continue;
      const copy = join(workspace.folder, `${randomUUID()}.parquet`);
      await copyWithoutAnnotations(path, copy, isForeign);
      copies.set(copy, path);
    }
    if (copies.size === 0) throw error;
    const copied = new Set(copies.values());
    const footers = await queryFooters(workspace, [...paths.filter((path) => !copied.has(path)), ...copies.keys()]);
    return new Map(
      [...footers].map(([path, footer]) => [
        copies.get(path) ?? path,
        copies.has(path) ? { ...footer, copy: path } : footer,
      ]),
    );
  }
}

async function queryFooters(workspace: Workspace, paths: string[]): Promise<Map<string, ParquetFooter>> {
  const rows = await workspace.query<{ path: string; rows: bigint; layout: string; block: string; writer: string }>(`
    SELECT parquet_file_metadata[1].file_name AS path, parquet_file_metadata[1].num_rows AS rows,
      to_json(list_transform(parquet_schema, lambda e: json_array(e.name, e.repetition_type, e.num_children,
        e.converted_type, e.field_id, CASE WHEN e.type = 'INT96' THEN e.type
          WHEN e.type IS NOT NULL OR e.duckdb_type = 'VARIANT' THEN e.duckdb_type END)))::VARCHAR AS layout,
      to_json(list_max(list_transform(parquet_metadata, lambda g: {bytes: g.row_group_bytes, rows: g.row_group_num_rows})))::VARCHAR AS block,
      to_json([[kv.key::VARCHAR, kv.value::VARCHAR] FOR kv IN parquet_kv_metadata IF kv.key::VARCHAR IN (${WRITER_KEYS.join()})])::VARCHAR AS writer
    FROM parquet_full_metadata(${fileList(paths)})`);
  return new Map(
    rows.map((row) => [
      row.path,
      {
        layout: row.layout,
        rows: Number(row.rows),
        block: (JSON.parse(row.block) as ParquetFooter["block"] | null) ?? { bytes: 0, rows: 0 },
        writer: Object.fromEntries((JSON.parse(row.writer) as [string, string][] | null) ?? []),
      },
    ]),
  );
}

/** The top-level columns of a layout. Lists follow the backward-compatibility rules of Parquet's LogicalTypes.md. */
export function columnsOf(layout: string): ParquetColumn[] {
  interface Node {
    place: number;
    element: SchemaElement;
    children: Node[];
  }
  const elements = (JSON.parse(layout) as SchemaElement[]).entries();

  function nextNode(): Node {
    const [place = 0, element] = elements.next().value ?? [];
    if (!element) throw new AuditError("corrupt", "A Parquet file's schema is cut short. Restore the file.");
    return { place, element, children: Array.from({ length: element[2] ?? 0 }, nextNode) };
  }

  function column(node: Node, isElement = false): ParquetColumn {
    const [name, repetition, , converted, id, type] = node.element;
    const { place } = node;
    const [first] = node.children;
    const [inner, second] = first?.children ?? [];
    if (repetition === "REPEATED" && !isElement)
      return { name, id, place, shape: { kind: "list", element: column(node, true) } };
    if (type !== null || !first) {
      // DuckDB gives a repeated leaf the type of the list that it makes.
      return { name, id, place, shape: { kind: "atomic", type: type?.replace(/\[\]$/, "") ?? "NULL" } };
    }
    if (converted?.startsWith("MAP") && inner && second) {
      return { name, id, place, shape: { kind: "map", key: column(inner), value: column(second) } };
    }
    if (converted === "LIST") {
      const isWrapper = inner && !second && first.element[0] !== "array" && first.element[0] !== `${name}_tuple`;
      return { name, id, place, shape: { kind: "list", element: isWrapper ? column(inner) : column(first, true) } };
    }
    const fields = node.children.map((child) => column(child));
    return { name, id, place, shape: { kind: "struct", fields, isUnwrapped: isElement && fields.length === 1 } };
  }

  return nextNode().children.map((child) => column(child));
}
