// Whether a change of metadata makes the files that a commit did not touch read differently.
import { matchFields, widens } from "../../model/column-matching.js";
import { childTypes, type DataType, type Field, isStruct, sameName, type Schema } from "../../model/schema.js";
import type { Metadata } from "./actions.js";
import { paddingOf } from "./char-padding.js";
import { matchByOf } from "./file-diff.js";
import type { Step } from "./log-replay.js";
import { columnsOf, type ParquetColumn, type ParquetFooter } from "./parquet-footer.js";
import { columnMappingMode } from "./table-metadata.js";

/** Operations whose new columns are new to the table. They are believed only of files that are gone. */
const ADDS_FRESH_COLUMNS = /^(ADD COLUMNS?|WRITE|MERGE|STREAMING UPDATE|COPY INTO|UPDATE SCHEMA|REPLACE COLUMNS)$/;

export async function changesUntouchedFiles(
  step: Step,
  before: Schema,
  after: Schema,
  untouched: AsyncIterable<ParquetFooter | undefined>,
): Promise<boolean> {
  const matchBy = matchByOf(step);
  let gainsField = false;

  function differs(was: DataType, is: DataType): boolean {
    if (typeof was === "string" || typeof is === "string") return was !== is && !widens(was, is);
    if (!isStruct(was) || !isStruct(is)) {
      return (
        was.type !== is.type || childTypes(is).some((child, index) => differs(childTypes(was)[index] ?? child, child))
      );
    }
    return matchFields(was, is, matchBy).some((from, index) => {
      const [old, field] = [was.fields[from], is.fields[index]];
      gainsField ||= !old;
      if (!old || !field) return false;
      if (paddingOf(old) !== paddingOf(field)) return true;
      return !sameName(nameInFiles(old), nameInFiles(field)) || differs(old.type, field.type);
    });
  }

  // A new column is null in old rows, unless their files hold it, as when RESTORE brings back one that was dropped.
  function holdsNewField(columns: ParquetColumn[], was: DataType, is: DataType): boolean {
    const inside = (column: ParquetColumn | undefined, old: DataType | undefined, type: DataType): boolean =>
      column !== undefined && (old === undefined || holdsNewField(childColumns(column), old, type));
    if (!isStruct(was) || !isStruct(is)) {
      return childTypes(is).some((child, index) => inside(columns[index], childTypes(was)[index], child));
    }
    const matches = matchFields(was, is, matchBy);
    return is.fields.some((field, index) =>
      columns
        .filter(({ name, id }) => sameName(name, nameInFiles(field)) || id === field.id)
        .some((column) => inside(column, was.fields[matches[index] ?? -1]?.type, field.type)),
    );
  }

  if (differs(before, after) || layoutOf(step.before.metadata, before) !== layoutOf(step.after.metadata, after))
    return true;
  if (!gainsField) return false;
  const seen = new Set<string>();
  for await (const footer of untouched) {
    if (!footer && !ADDS_FRESH_COLUMNS.test(step.operation.name ?? "")) return true;
    if (!footer || seen.has(footer.layout)) continue;
    if (holdsNewField(columnsOf(footer.layout), before, after)) return true;
    seen.add(footer.layout);
  }
  return false;
}

// A partition value is text, which another type may parse to another value.
function layoutOf(metadata: Metadata, { fields }: Schema): string {
  const columns = fields.filter(({ name }) => metadata.partitionColumns.some((column) => sameName(column, name)));
  const partitioning = columns.map((field) => [nameInFiles(field), field.type]);
  return JSON.stringify([columnMappingMode(metadata) === "id", partitioning]);
}

function nameInFiles({ physicalName, name }: Field): string {
  return physicalName ?? name;
}

function childColumns({ shape }: ParquetColumn): ParquetColumn[] {
  if (shape.kind === "atomic") return [];
  if (shape.kind === "struct") return shape.fields;
  return shape.kind === "list" ? [shape.element] : [shape.key, shape.value];
}
