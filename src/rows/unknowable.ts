// Takes from a table's masked rows what the archive does not hold, so that the two can be compared.
import { childTypes, type DataType, HASHED, REDACTED } from "../model/schema.js";
import type { StagedRows } from "../model/source.js";
import { hashedText } from "./mask.js";
import { eachElement, literal, structUnlessNull } from "./sql-text.js";
import { stagedMap, stagedNull } from "./staged-types.js";

/** Erased subjects, by the places of their columns in the schema. */
export interface ErasedSubjects {
  columns: number[];
  salt: string;
  digests: string[];
}

/** The rows with redacted and erased columns as the archive shows them, and the paths of those columns. */
export function withoutHiddenValues(
  { schema, query }: StagedRows,
  isErased: (path: string[]) => boolean,
): { rows: StagedRows; hidden: string[] } {
  const hidden = new Set<string>();
  function shown(value: string, type: DataType, path: string[]): string {
    if (type === REDACTED || (isErased(path) && hasPlainValues(type))) {
      hidden.add(path.join("."));
      return type === REDACTED ? `CASE WHEN ${value} IS NOT NULL THEN '[redacted]' END` : stagedNull(type);
    }
    if (typeof type === "string") return value;
    if (type.type === "array") return eachElement(value, (element) => shown(element, type.elementType, path));
    if (type.type === "struct") {
      const fields = type.fields.map((field, index) => shown(`${value}.f${index}`, field.type, [...path, field.name]));
      return structUnlessNull(value, fields);
    }
    return stagedMap(
      value,
      (entry) => shown(`${entry}.k`, type.keyType, path),
      (entry) => shown(`${entry}.v`, type.valueType, path),
    );
  }
  const columns = schema.fields.map(({ name, type }, index) => `${shown(`t.c${index}`, type, [name])} AS c${index}`);
  if (hidden.size > 0) query &&= `SELECT version, n, row_id, ${columns.join(", ")} FROM (${query}) t`;
  return { rows: { schema, query }, hidden: [...hidden] };
}

function hasPlainValues(type: DataType): boolean {
  return typeof type === "string" ? type !== HASHED && type !== REDACTED : childTypes(type).some(hasPlainValues);
}

/** The digest is that of `archive.subject_digest`. */
export function withoutSubjects({ schema, query }: StagedRows, erased: ErasedSubjects[]): StagedRows {
  const conditions = erased.map(({ columns, salt, digests }) => {
    const spelled = columns.map((index) => {
      const type = schema.fields[index]?.type;
      const text = typeof type === "string" ? hashedText(`c${index}`, type) : "'nested'";
      return `coalesce(lower(hex(encode(replace(${text}, 'T00:00:00.000000', '')))), '-')`;
    });
    return `sha256(concat_ws(',', ${literal(salt)}, ${spelled.join(", ")})) NOT IN (${digests.map(literal).join(", ")})`;
  });
  if (conditions.length > 0) query &&= `SELECT * FROM (${query}) WHERE ${conditions.join(" AND ")}`;
  return { schema, query };
}
