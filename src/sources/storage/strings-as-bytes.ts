// Spark lets a STRING hold any bytes, and DuckDB refuses a file whose strings are not UTF-8. It does read a copy whose
// footer no longer calls them strings. The footer is Thrift's compact encoding of parquet.thrift's FileMetaData.
import { chmod, copyFile, open } from "node:fs/promises";

const [STOP, TRUE, FALSE, BYTE, DOUBLE, BINARY, LIST, SET, STRUCT] = [0, 1, 2, 3, 7, 8, 9, 10, 12];
const INTEGERS = [4, 5, 6];
const SCHEMA_FIELD = 2;
const [NAME_FIELD, CONVERTED_TYPE_FIELD, LOGICAL_TYPE_FIELD] = [4, 6, 10];
const [CONVERTED_UTF8, LOGICAL_STRING] = [0x00, 0x1c];

interface ThriftField {
  id: number;
  type: number;
  value: Buffer;
}

/** Copies a Parquet file whose footer DuckDB has already parsed. */
export async function copyWithStringsAsBytes(from: string, to: string): Promise<void> {
  await copyFile(from, to);
  await chmod(to, 0o600);
  const file = await open(to, "r+");
  try {
    const { size } = await file.stat();
    const { buffer: tail } = await file.read(Buffer.alloc(8), 0, 8, size - 8);
    const length = tail.readUInt32LE(0);
    const { buffer: old } = await file.read(Buffer.alloc(length), 0, length, size - 8 - length);
    const footer = withoutStringTypes(old);
    tail.writeUInt32LE(footer.length, 0);
    await file.truncate(size - 8 - length);
    await file.writev([footer, tail], size - 8 - length);
  } finally {
    await file.close();
  }
}

function withoutStringTypes(footer: Buffer): Buffer {
  const rewrite = (schema: Buffer): Buffer => {
    const reader = new ThriftReader(schema);
    const { count } = reader.listHeader();
    const header = schema.subarray(0, reader.at);
    return Buffer.concat([header, ...Array.from({ length: count }, () => writeStruct(asBytes(reader.struct())))]);
  };
  const fields = new ThriftReader(footer).struct();
  return writeStruct(fields.map((f) => (f.id === SCHEMA_FIELD ? { ...f, value: rewrite(f.value) } : f)));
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

// Each id is written whole, not as a step from the last, so that fields can be left out.
function writeStruct(fields: ThriftField[]): Buffer {
  const varint = (n: number): number[] => (n < 128 ? [n] : [(n & 127) | 128, ...varint(n >>> 7)]);
  const parts = fields.flatMap(({ id, type, value }) => [Buffer.of(type, ...varint(id * 2)), value]);
  return Buffer.concat([...parts, Buffer.of(STOP)]);
}

class ThriftReader {
  at = 0;

  constructor(private readonly bytes: Buffer) {}

  struct(): ThriftField[] {
    const fields: ThriftField[] = [];
    for (let id = 0, header = this.byte(); header !== STOP; header = this.byte()) {
      id = header >> 4 ? id + (header >> 4) : this.varint() / 2;
      const [type, start] = [header & 15, this.at];
      // A boolean field's value is its type.
      if (type !== TRUE && type !== FALSE) this.skip(type);
      fields.push({ id, type, value: this.bytes.subarray(start, this.at) });
    }
    return fields;
  }

  listHeader(): { count: number; type: number } {
    const header = this.byte();
    return { count: header >> 4 === 15 ? this.varint() : header >> 4, type: header & 15 };
  }

  private skip(type: number): void {
    if (type === TRUE || type === FALSE || type === BYTE) this.byte();
    else if (INTEGERS.includes(type)) this.varint();
    else if (type === STRUCT) this.struct();
    else if (type === DOUBLE || type === BINARY) {
      const length = type === DOUBLE ? 8 : this.varint();
      this.at += length;
    } else if (type === LIST || type === SET) {
      const list = this.listHeader();
      for (let left = list.count; left > 0; left--) this.skip(list.type);
    } else throw new RangeError("a Parquet footer holds a Thrift type that the format does not use");
  }

  private varint(): number {
    for (let value = 0, weight = 1; ; weight *= 128) {
      const byte = this.byte();
      value += (byte & 127) * weight;
      if (byte < 128) return value;
    }
  }

  private byte(): number {
    return this.bytes.readUInt8(this.at++);
  }
}
