// A variant's columns in a data file, read as the plain struct that they are.
import { decimalOf } from "../../model/schema.js";
import { eachElement, literal } from "../../rows/sql-text.js";
import { stagedVariantFromBytes, stagedVariantFromParts } from "../../rows/staged-types.js";
import type { TypedValue } from "../../rows/variant.js";
import { misfit, nanoseconds } from "./atomic-values.js";
import type { ParquetColumn } from "./parquet-footer.js";

interface Part {
  value: string;
  column: ParquetColumn;
}

/** The staged form of `value`, which is the group `column`. `name` is for errors. */
export function readVariant(value: string, column: ParquetColumn, name: string): string {
  function shredded(group: Part): string {
    const [rest, typed] = [partOf(group, "value"), partOf(group, "typed_value")];
    if (!rest && !typed) throw misfit(name, group.column.shape.kind, "variant");
    const typedJson = typed ? `CASE WHEN ${typed.value} IS NOT NULL THEN ${typedValue(typed)} END` : "NULL";
    return `json_array(${rest ? `to_base64(${rest.value})` : "NULL"}, ${typedJson})`;
  }

  function typedValue({ value, column: { shape } }: Part): string {
    if (shape.kind === "list") {
      return `json_array('array', ${eachElement(value, (element) => shredded({ value: element, column: shape.element }))})`;
    }
    if (shape.kind === "struct") {
      const fields = shape.fields.map(
        (field, index) =>
          `json_array(${literal(field.name)}, ${shredded({ value: `struct_extract_at(${value}, ${index + 1})`, column: field })})`,
      );
      return `json_array('object', json_array(${fields.join(", ")}))`;
    }
    const leaf = shape.kind === "atomic" && typedLeaf(value, shape.type);
    if (!leaf) throw misfit(name, shape.kind === "atomic" ? shape.type : shape.kind, "variant");
    return `json_array('${leaf[0]}', (${leaf[1]})::VARCHAR)`;
  }

  const whole = { value, column };
  const [metadata, bytes] = [partOf(whole, "metadata"), partOf(whole, "value")];
  if (!metadata) throw misfit(name, column.shape.kind, "variant");
  if (bytes && !partOf(whole, "typed_value")) return stagedVariantFromBytes(metadata.value, bytes.value);
  return stagedVariantFromParts(metadata.value, shredded(whole));
}

function partOf({ value, column: { shape } }: Part, name: string): Part | undefined {
  if (shape.kind !== "struct") return undefined;
  const index = shape.fields.findIndex((field) => field.name === name);
  const column = shape.fields[index];
  return column && { column, value: `struct_extract_at(${value}, ${index + 1})` };
}

function typedLeaf(value: string, stored: string): [TypedValue, string] | undefined {
  if (/^(TINYINT|SMALLINT|INTEGER|BIGINT)$/.test(stored) || decimalOf(stored.toLowerCase())) return ["number", value];
  const leaves: Record<string, [TypedValue, string]> = {
    BOOLEAN: ["boolean", value],
    // `DOUBLE::VARCHAR` misprints some powers of two.
    FLOAT: ["float", `to_json(${value}::DOUBLE)`],
    DOUBLE: ["double", `to_json(${value})`],
    VARCHAR: ["string", value],
    BLOB: ["binary", `to_base64(${value})`],
    UUID: ["uuid", value],
    DATE: ["date", `${value} - DATE '1970-01-01'`],
    TIME: ["time", `epoch_us(${value})`],
    "TIMESTAMP WITH TIME ZONE": ["timestamp", `epoch_us(${value})`],
    INT96: ["timestamp", `epoch_us(${value})`],
    TIMESTAMP: ["timestamp_ntz", `epoch_us(${value})`],
    TIMESTAMPTZ_NS: ["timestamp_nanos", nanoseconds(value)],
    TIMESTAMP_NS: ["timestamp_ntz_nanos", nanoseconds(value)],
  };
  return leaves[stored];
}
