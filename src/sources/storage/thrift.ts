// Thrift's compact encoding, in which Parquet writes its footer and page headers. Field ids are parquet.thrift's.
// Bytes that are cut short or malformed throw a RangeError.
import type { FileHandle } from "node:fs/promises";

const [STOP, TRUE, FALSE, BYTE, DOUBLE, BINARY, LIST, SET, STRUCT] = [0, 1, 2, 3, 7, 8, 9, 10, 12];
const INTEGERS = [4, 5, 6];

export interface ThriftField {
  id: number;
  type: number;
  /** Still encoded. */
  value: Buffer;
}

/** A Parquet file's FileMetaData, and where it starts. */
export async function readFileMetadata(file: FileHandle): Promise<{ fields: ThriftField[]; start: number }> {
  const { size } = await file.stat();
  const length = (await readAt(file, size - 8, 4)).readUInt32LE(0);
  const start = size - 8 - length;
  return { fields: new ThriftReader(await readAt(file, start, length)).struct(), start };
}

/** Fewer than `length` bytes where the file ends first. */
export async function readAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  if (position < 0) throw new RangeError("before the start of the file");
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}

export function integerAt(fields: ThriftField[], id: number): number | undefined {
  const zigzag = readerAt(fields, id)?.varint();
  return zigzag && (zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2);
}

export function structAt(fields: ThriftField[], id: number): ThriftField[] {
  return readerAt(fields, id)?.struct() ?? [];
}

export function structsAt(fields: ThriftField[], id: number): ThriftField[][] {
  const reader = readerAt(fields, id);
  return reader ? Array.from({ length: reader.listHeader().count }, () => reader.struct()) : [];
}

function readerAt(fields: ThriftField[], id: number): ThriftReader | undefined {
  const field = fields.find((candidate) => candidate.id === id);
  return field && new ThriftReader(field.value);
}

// Each id is written whole, not as a step from the last, so that fields can be left out.
export function writeStruct(fields: ThriftField[]): Buffer {
  const varint = (n: number): number[] => (n < 128 ? [n] : [(n & 127) | 128, ...varint(n >>> 7)]);
  const parts = fields.flatMap(({ id, type, value }) => [Buffer.of(type, ...varint(id * 2)), value]);
  return Buffer.concat([...parts, Buffer.of(STOP)]);
}

export class ThriftReader {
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
    } else throw new RangeError("Parquet does not use this Thrift type");
  }

  varint(): number {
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
