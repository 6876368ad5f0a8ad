// A variant is archived as JSON, which spells a date like a string, a double like an exact number, and its null like
// SQL's. So in the staged text a mark stands before each such value, and tells them apart when rows are compared.
// Marks are never stored. They lie between two control characters, which JSON text never holds.
import { childTypes, type DataType, HASHED, REDACTED, structOf } from "../model/schema.js";
import type { StagedRows } from "../model/source.js";
import { eachElement, structUnlessNull } from "./sql-text.js";
import { stagedMap } from "./staged-types.js";

/** A type that `encode` writes as its staged text, marks and all. */
const MARKED = "marked";

export function marked(mark: string, json: string): string {
  return `\x02${mark}\x03${json}`;
}

/** SQL for a staged value without its marks. A variant's null becomes SQL's. */
export function unmarked(value: string): string {
  return `CASE WHEN contains(${value}, chr(2)) THEN nullif(regexp_replace(${value}, '\\x02[^\\x03]*\\x03', '', 'g'), 'null') ELSE ${value} END`;
}

/** SQL for `masked`, the hash of a variant's JSON, marked so that it differs wherever the variant does. */
export function markedLike(variant: string, masked: string): string {
  return `nullif(concat(CASE WHEN contains(${variant}, chr(2))
    THEN chr(2) || sha256(${variant}) || chr(3) || CASE WHEN ${variant} = '${marked("null", "null")}' THEN 'null' ELSE '' END END, ${masked}), '')`;
}

/** The type under which `encode` gives text that is for comparing, not for storing. */
export function keepingMarks(type: DataType): DataType {
  if (typeof type === "string") return type === "variant" ? MARKED : type;
  if (type.type === "array") return { ...type, elementType: keepingMarks(type.elementType) };
  if (type.type === "map") return { ...type, valueType: keepingMarks(type.valueType) };
  return structOf(type.fields.map((field) => ({ ...field, type: keepingMarks(field.type) })));
}

export function mayHaveMarks(type: DataType): boolean {
  return type === "variant" || type === HASHED || type === REDACTED || childTypes(type).some(mayHaveMarks);
}

/** The rows as they read back from the archive. */
export function withoutMarks({ schema, query }: StagedRows): StagedRows {
  if (query === null || !mayHaveMarks(schema)) return { schema, query };
  const columns = schema.fields.map(({ type }, index) => `${deeplyUnmarked(`t.c${index}`, type)} AS c${index}`);
  return { schema, query: `SELECT version, n, row_id, ${columns.join(", ")} FROM (${query}) t` };
}

function deeplyUnmarked(value: string, type: DataType): string {
  if (!mayHaveMarks(type)) return value;
  if (typeof type === "string") return unmarked(value);
  if (type.type === "array") return eachElement(value, (element) => deeplyUnmarked(element, type.elementType));
  if (type.type === "struct") {
    const fields = type.fields.map((field, index) => deeplyUnmarked(`${value}.f${index}`, field.type));
    return structUnlessNull(value, fields);
  }
  return stagedMap(
    value,
    (entry) => deeplyUnmarked(`${entry}.k`, type.keyType),
    (entry) => deeplyUnmarked(`${entry}.v`, type.valueType),
  );
}
