// From a data file's columns to the table's, in the staged form. Nothing is left to DuckDB's matching by name, which
// ignores field ids and takes one file's types for another's.
import { AuditError } from "../../model/errors.js";
import { type DataType, decimalOf, type Field, sameName } from "../../model/schema.js";
import { eachElement, literal, structUnlessNull } from "../../rows/sql-text.js";
import {
  stagedMap,
  stagedNull,
  stagedString,
  stagedStringFromBytes,
  stagedType,
  stagedVariantFromBytes,
} from "../../rows/staged-types.js";
import { charLength } from "./char-padding.js";
import { type Calendar, rebaseDate, rebaseTimestamp } from "./legacy-calendar.js";
import type { ParquetColumn } from "./parquet-footer.js";

export interface FileReading {
  byFieldId: boolean;
  calendar: Calendar;
}

/** `field`, from the file's `columns`. `valueAt` gives the expression for one of them. A missing one is null. */
export function readField(
  field: Field,
  columns: ParquetColumn[],
  valueAt: (index: number) => string,
  reading: FileReading,
): string {
  const name = field.physicalName ?? field.name;
  let index = columns.findIndex((column) => column.name === name);
  if (index < 0) index = columns.findIndex((column) => sameName(column.name, name));
  if (reading.byFieldId && columns.some(({ id }) => id !== null))
    index = columns.findIndex(({ id }) => id === field.id);
  const column = columns[index];
  const type = field.declaredType ?? field.type;
  return column ? readValue(valueAt(index), column, type, reading, field.name) : stagedNull(type);
}

function readValue(
  value: string,
  { shape }: ParquetColumn,
  type: DataType,
  reading: FileReading,
  name: string,
): string {
  const member = (index: number): string => `struct_extract_at(${value}, ${index + 1})`;
  if (type === "void" || (shape.kind === "atomic" && /^"?NULL"?$/.test(shape.type))) return stagedNull(type);
  if (type === "variant" && shape.kind === "struct" && shape.fields.length === 2) {
    const part = (name: string): string => member(shape.fields.findIndex((field) => field.name === name));
    return stagedVariantFromBytes(part("metadata"), part("value"));
  }
  if (typeof type === "string") {
    const atomic = shape.kind === "atomic" && readAtomic(value, shape.type, type, reading.calendar);
    if (atomic) return atomic;
  } else if (type.type === "struct" && shape.kind === "struct") {
    const valueAt = shape.isUnwrapped ? () => value : member;
    const fields = type.fields.map((field) => readField(field, shape.fields, valueAt, reading));
    // A repeated group is never null, though its one field may be.
    return structUnlessNull(shape.isUnwrapped ? "true" : value, fields);
  } else if (type.type === "array" && shape.kind === "list") {
    return eachElement(value, (element) => readValue(element, shape.element, type.elementType, reading, name));
  } else if (type.type === "map" && shape.kind === "map") {
    return stagedMap(
      `map_entries(${value})`,
      (entry) => readValue(`${entry}.key`, shape.key, type.keyType, reading, name),
      (entry) => readValue(`${entry}.value`, shape.value, type.valueType, reading, name),
    );
  }
  const [found, wanted] = [
    shape.kind === "atomic" ? shape.type : shape.kind,
    typeof type === "string" ? type : type.type,
  ];
  throw new AuditError(
    "corrupt",
    `A data file holds column ${name} as ${found}, which can't be read exactly as the table's ${wanted}. Check the table with its own engine.`,
  );
}

/** `null` where a cast could round or reinterpret the value. */
function readAtomic(value: string, stored: string, type: string, calendar: Calendar): string | null {
  const cast = `${value}::${stagedType(type)}`;
  const isInteger = /^U?(TINYINT|SMALLINT|INTEGER|BIGINT)$/.test(stored);
  const isText = stored === "VARCHAR" || stored === "JSON";
  if (stored === "DATE" && (type === "date" || type === "timestamp_ntz")) {
    return `(${calendar.legacyDates ? rebaseDate(value) : value})::${stagedType(type)}`;
  }
  const length = charLength(type);
  if (length > 0) {
    if (isText) return stagedString(`(${cast} || repeat(' ', greatest(0, ${length} - length(${cast}))))`);
    const missing = `greatest(0, ${length} - length(try(decode(${value}))))`;
    return stored === "BLOB" ? stagedStringFromBytes(`(${value} || encode(repeat(' ', ${missing})))`) : null;
  }
  switch (type) {
    case "string":
      return isText ? stagedString(cast) : stored === "BLOB" ? stagedStringFromBytes(value) : null;
    case "binary":
      return isText ? `encode(${value})` : stored === "BLOB" ? value : null;
    case "variant": {
      const parts = `variant_to_parquet_variant(${value})::STRUCT(metadata BLOB, value BLOB)`;
      return stored === "VARIANT" ? stagedVariantFromBytes(`(${parts}).metadata`, `(${parts}).value`) : null;
    }
    case "timestamp":
    case "timestamp_ntz": {
      if (stored !== "INT96" && !stored.startsWith("TIMESTAMP")) return null;
      const timestamp = stored.includes("TIME ZONE") ? `make_timestamp(epoch_us(${value}))` : cast;
      const isLegacy = type === "timestamp" && (stored === "INT96" ? calendar.legacyInt96 : calendar.legacyDates);
      return isLegacy ? rebaseTimestamp(timestamp, calendar) : timestamp;
    }
    case "boolean":
    case "float":
      return stored === stagedType(type) ? value : null;
    case "double":
      return isInteger || stored === "FLOAT" || stored === "DOUBLE" ? cast : null;
    case "date":
      return null;
    default: {
      const [from, to] = [decimalOf(stored.toLowerCase()), decimalOf(type)];
      return isInteger || (from && to && from.scale <= to.scale) ? cast : null;
    }
  }
}

/** A partition value, as the protocol serializes it. An empty string is null, and a time with no zone is UTC. */
export function partitionValue(text: string | null | undefined, type: DataType): string {
  if (!text) return stagedNull(type);
  const length = charLength(type);
  if (length > 0) return partitionValue(text + " ".repeat(Math.max(0, length - Array.from(text).length)), "string");
  if (type === "string") return literal(text.includes("\0") ? `\0${Buffer.from(text).toString("base64")}` : text);
  if (type === "binary") return `encode(${literal(text)})`;
  const value = literal(text.replace(/^\+/, ""));
  if (type === "timestamp" && /:\d\d(\.\d+)?[+-]\d\d/.test(text))
    return `make_timestamp(epoch_us(${value}::TIMESTAMPTZ))`;
  return `${value}::${stagedType(type)}`;
}
