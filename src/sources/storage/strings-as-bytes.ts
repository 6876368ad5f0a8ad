// Spark lets a STRING hold any bytes, and DuckDB refuses a file whose strings are not UTF-8. It does read a copy whose
// footer no longer calls them strings.
import { chmod, copyFile, open } from "node:fs/promises";
import { readFileMetadata, type ThriftField, ThriftReader, writeStruct } from "./thrift.js";

const SCHEMA_FIELD = 2;
const [NAME_FIELD, CONVERTED_TYPE_FIELD, LOGICAL_TYPE_FIELD] = [4, 6, 10];
const [CONVERTED_UTF8, LOGICAL_STRING] = [0x00, 0x1c];

/** Copies a Parquet file whose footer DuckDB has already parsed. */
export async function copyWithStringsAsBytes(from: string, to: string): Promise<void> {
  await copyFile(from, to);
  await chmod(to, 0o600);
  const file = await open(to, "r+");
  try {
    const { fields, start } = await readFileMetadata(file);
    const footer = writeStruct(fields.map((f) => (f.id === SCHEMA_FIELD ? { ...f, value: rewrite(f.value) } : f)));
    const length = Buffer.alloc(4);
    length.writeUInt32LE(footer.length);
    await file.truncate(start);
    await file.writev([footer, length, Buffer.from("PAR1")], start);
  } finally {
    await file.close();
  }
}

function rewrite(schema: Buffer): Buffer {
  const reader = new ThriftReader(schema);
  const { count } = reader.listHeader();
  const header = schema.subarray(0, reader.at);
  return Buffer.concat([header, ...Array.from({ length: count }, () => writeStruct(asBytes(reader.struct())))]);
}

function asBytes(element: ThriftField[]): ThriftField[] {
  // In a shredded variant, the annotation is all that tells a string from a binary.
  if (element.some(({ id, value }) => id === NAME_FIELD && value.subarray(1).toString() === "typed_value")) {
    return element;
  }
  const saysString = ({ id, value }: ThriftField): boolean =>
    (id === CONVERTED_TYPE_FIELD && value[0] === CONVERTED_UTF8) ||
    (id === LOGICAL_TYPE_FIELD && value[0] === LOGICAL_STRING);
  return element.filter((field) => !saysString(field));
}
