// Spark gives each page of a Parquet file a checksum, and DuckDB ignores it: a flipped bit would be archived as a value.
import { type FileHandle, open } from "node:fs/promises";
import { crc32 } from "node:zlib";
import { codeOf } from "../../model/errors.js";
import { integerAt, readAt, readFileMetadata, structAt, structsAt, ThriftReader } from "./thrift.js";

const [ROW_GROUPS, COLUMNS, COLUMN_METADATA] = [4, 1, 3];
const [CHUNK_BYTES, DATA_OFFSET, DICTIONARY_OFFSET] = [7, 9, 11];
const [PAGE_BYTES, PAGE_CHECKSUM] = [3, 4];
const FIRST_PAGE = 4;
/** A header can hold statistics, but no writer lets them grow to this. */
const HEADER_BYTES = 16_384;
const WINDOW_BYTES = 2 ** 20;

/** True only where a page has a checksum and fails it. Bytes that make no sense are left for DuckDB to refuse. */
export async function hasCorruptPage(path: string, signal: AbortSignal): Promise<boolean> {
  let file: FileHandle | undefined;
  try {
    file = await open(path);
    // A writer gives checksums to all pages or to none, as delta-rs does.
    const first = new ThriftReader(await readAt(file, FIRST_PAGE, HEADER_BYTES)).struct();
    if (integerAt(first, PAGE_CHECKSUM) === undefined) return false;
    const { fields, start } = await readFileMetadata(file);
    const bytesAt = buffered(file, start);
    for (const column of structsAt(fields, ROW_GROUPS).flatMap((group) => structsAt(group, COLUMNS))) {
      const chunk = structAt(column, COLUMN_METADATA);
      const from = integerAt(chunk, DICTIONARY_OFFSET) || (integerAt(chunk, DATA_OFFSET) ?? 0);
      signal.throwIfAborted();
      if (await chunkIsCorrupt(bytesAt, from, from + (integerAt(chunk, CHUNK_BYTES) ?? 0))) return true;
    }
    return false;
  } catch (error) {
    if ((error as Error).name === "RangeError") return false;
    // DuckDB's read fails in the same way, and is diagnosed there.
    if (codeOf(error) === "ENOENT" || codeOf(error) === "EACCES") return false;
    throw error;
  } finally {
    await file?.close();
  }
}

/** At least a header's worth of the bytes from `position` on. */
type BytesAt = (position: number) => Promise<Buffer>;

function buffered(file: FileHandle, end: number): BytesAt {
  let [start, window]: [number, Buffer] = [0, Buffer.alloc(0)];
  return async (position) => {
    if (position >= end) throw new RangeError("a page runs into the footer");
    if (position < start || Math.min(position + HEADER_BYTES, end) > start + window.length) {
      [start, window] = [position, await readAt(file, position, Math.min(WINDOW_BYTES, end - position))];
    }
    if (window.length === 0) throw new RangeError("the file has shrunk");
    return window.subarray(position - start);
  };
}

async function chunkIsCorrupt(bytesAt: BytesAt, from: number, to: number): Promise<boolean> {
  for (let at = from; at < to;) {
    const reader = new ThriftReader(await bytesAt(at));
    const header = reader.struct();
    const [size, expected] = [integerAt(header, PAGE_BYTES), integerAt(header, PAGE_CHECKSUM)];
    if (size === undefined || expected === undefined) return false;
    let actual = 0;
    for (const end = (at += reader.at) + size; at < end;) {
      const piece = (await bytesAt(at)).subarray(0, end - at);
      actual = crc32(piece, actual);
      at += piece.length;
    }
    if (actual !== expected >>> 0) return true;
  }
  return false;
}
