// The table's schema decides a column's type, but DuckDB goes by a file's annotations: it refuses a STRING that is not
// UTF-8 and JSON that does not parse, rewrites geometry, and takes a variant's null for SQL's. It reads the stored
// values as they are from a copy whose footer lacks the annotation.
import { constants } from "node:fs";
import { chmod, copyFile, open } from "node:fs/promises";
import {
  integerAt,
  readFileMetadata,
  structAt,
  structsAt,
  type ThriftField,
  ThriftReader,
  writeStruct,
} from "./thrift.js";

const SCHEMA_FIELD = 2;
const [CHILDREN_FIELD, CONVERTED_TYPE_FIELD, LOGICAL_TYPE_FIELD] = [5, 6, 10];
const [CONVERTED_MAP_KEY_VALUE, CONVERTED_BSON, LOGICAL_BSON, LOGICAL_VARIANT] = [2, 20, 13, 16];
const IS_A_MAP: ThriftField = { id: CONVERTED_TYPE_FIELD, type: 5, value: Buffer.of(2) };

type Choice = (element: ThriftField[], place: number) => boolean;

/** What DuckDB refuses outright: BSON, whatever Parquet has added since variants, and an old spelling of a map. */
export function isForeign(element: ThriftField[]): boolean {
  const logical = structAt(element, LOGICAL_TYPE_FIELD)[0]?.id ?? 0;
  const isBson = integerAt(element, CONVERTED_TYPE_FIELD) === CONVERTED_BSON || logical === LOGICAL_BSON;
  return isBson || logical > LOGICAL_VARIANT || isOldMap(element);
}

// Some writers put MAP_KEY_VALUE on the map, and not on its entries. LogicalTypes.md says to read that as MAP.
function isOldMap(element: ThriftField[]): boolean {
  return (
    integerAt(element, CONVERTED_TYPE_FIELD) === CONVERTED_MAP_KEY_VALUE && integerAt(element, CHILDREN_FIELD) === 1
  );
}

/** False too where the footer can't be read. */
export async function hasAnnotation(path: string, isWanted: Choice): Promise<boolean> {
  const file = await open(path).catch(() => null);
  try {
    return file !== null && structsAt((await readFileMetadata(file)).fields, SCHEMA_FIELD).some(isWanted);
  } catch (error) {
    if ((error as Error).name === "RangeError") return false;
    throw error;
  } finally {
    await file?.close();
  }
}

/** Copies a Parquet file, without the annotations of the schema elements that `isBare` picks. */
export async function copyWithoutAnnotations(from: string, to: string, isBare: Choice): Promise<void> {
  await copyFile(from, to, constants.COPYFILE_FICLONE);
  await chmod(to, 0o600);
  const file = await open(to, "r+");
  try {
    const { fields, start } = await readFileMetadata(file);
    const footer = writeStruct(
      fields.map((f) => (f.id === SCHEMA_FIELD ? { ...f, value: rewrite(f.value, isBare) } : f)),
    );
    const length = Buffer.alloc(4);
    length.writeUInt32LE(footer.length);
    await file.truncate(start);
    await file.writev([footer, length, Buffer.from("PAR1")], start);
  } finally {
    await file.close();
  }
}

function rewrite(schema: Buffer, isBare: Choice): Buffer {
  const reader = new ThriftReader(schema);
  const { count } = reader.listHeader();
  const header = schema.subarray(0, reader.at);
  const elements = Array.from({ length: count }, (_, place) => {
    const element = reader.struct();
    const kept = element.filter(({ id }) => id !== CONVERTED_TYPE_FIELD && id !== LOGICAL_TYPE_FIELD);
    if (isOldMap(element)) return writeStruct([...kept, IS_A_MAP]);
    return writeStruct(isBare(element, place) ? kept : element);
  });
  return Buffer.concat([header, ...elements]);
}
