// Spark lets a STRING hold any bytes, and DuckDB refuses a file whose strings are not UTF-8.
import { copyWithoutAnnotations } from "./annotations.js";
import type { ThriftField } from "./thrift.js";

const [NAME_FIELD, CONVERTED_TYPE_FIELD, LOGICAL_TYPE_FIELD] = [4, 6, 10];
const [CONVERTED_UTF8, LOGICAL_STRING] = [0x00, 0x1c];

/** Copies a Parquet file whose footer DuckDB has already parsed. */
export function copyWithStringsAsBytes(from: string, to: string): Promise<void> {
  return copyWithoutAnnotations(from, to, (element) => element.some(saysString) && !element.some(saysShredded));
}

function saysString({ id, value }: ThriftField): boolean {
  return (
    (id === CONVERTED_TYPE_FIELD && value[0] === CONVERTED_UTF8) ||
    (id === LOGICAL_TYPE_FIELD && value[0] === LOGICAL_STRING)
  );
}

// In a shredded variant, the annotation is all that tells a string from a binary.
function saysShredded({ id, value }: ThriftField): boolean {
  return id === NAME_FIELD && value.subarray(1).toString() === "typed_value";
}
