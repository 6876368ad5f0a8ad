// Takes from a table's masked rows what the archive does not hold, so that the two can be compared.
import { childTypes, type DataType, hasPlainValues, isStruct, REDACTED } from "../model/schema.js";
import { REDACTED_TEXT } from "../model/scrub.js";
import type { StagedRows } from "../model/source.js";
import { redactsKeys, withoutDigests } from "./mask-keys.js";
import { eachElement, structUnlessNull } from "./sql-text.js";
import { stagedMap } from "./staged-types.js";
import { blanked, type IsErased } from "./withhold.js";

/** The rows with redacted and erased values as the archive shows them, and the paths of their columns. */
export function withoutHiddenValues(
  { schema, query }: StagedRows,
  isErased: IsErased,
): { rows: StagedRows; hidden: string[] } {
  const hidden = schema.fields.flatMap((field) =>
    redactsKeys(field) ? field.name : hiddenIn(field.type, [field.name], isErased),
  );
  const columns = schema.fields.map((field, index) => {
    const value = blanked(`t.c${index}`, field.type, [field.name], isErased);
    return `${shown(value, field.type, redactsKeys(field))} AS c${index}`;
  });
  if (hidden.length > 0) query &&= `SELECT version, n, row_id, ${columns.join(", ")} FROM (${query}) t`;
  return { rows: { schema, query }, hidden: [...new Set(hidden)] };
}

function hiddenIn(type: DataType, path: string[], isErased: IsErased): string[] {
  if (type === REDACTED || (isErased(path) && hasPlainValues(type))) return [path.join(".")];
  return isStruct(type)
    ? type.fields.flatMap((field) => hiddenIn(field.type, [...path, field.name], isErased))
    : childTypes(type).flatMap((child) => hiddenIn(child, path, isErased));
}

function shown(value: string, type: DataType, hasRedactedKeys: boolean): string {
  const inner = (part: string, its: DataType): string => shown(part, its, hasRedactedKeys);
  if (type === REDACTED) return `CASE WHEN ${value} IS NOT NULL THEN '${REDACTED_TEXT}' END`;
  if (typeof type === "string") {
    return hasRedactedKeys && ["string", "variant"].includes(type) ? withoutDigests(value) : value;
  }
  if (type.type === "array") return eachElement(value, (element) => inner(element, type.elementType));
  if (type.type === "struct") {
    const fields = type.fields.map((field, index) => inner(`${value}.f${index}`, field.type));
    return structUnlessNull(value, fields);
  }
  return stagedMap(
    value,
    (entry) => inner(`${entry}.k`, type.keyType),
    (entry) => inner(`${entry}.v`, type.valueType),
  );
}
