// No value is larger than its page, so page headers tell whether a file can hold a huge one.
import { open } from "node:fs/promises";
import type { ParquetFooter } from "./parquet-footer.js";
import { integerAt, readAt, readFileMetadata, structAt, structsAt, ThriftReader } from "./thrift.js";

const [ROW_GROUPS, COLUMNS, COLUMN_METADATA] = [4, 1, 3];
const [CHUNK_PLAIN_BYTES, CHUNK_BYTES, DATA_OFFSET, DICTIONARY_OFFSET] = [6, 7, 9, 11];
const [PAGE_PLAIN_BYTES, PAGE_BYTES] = [2, 3];
const HEADER_BYTES = 16_384;
/** Smaller values strain nobody's memory. */
const LARGE_BYTES = 32 * 2 ** 20;

/** Uncompressed, among the column chunks that are large. Bytes that make no sense are left for DuckDB to refuse. */
export async function largestPage(path: string, { block }: ParquetFooter): Promise<number> {
  if (block.bytes < LARGE_BYTES) return 0;
  const file = await open(path).catch(() => null);
  if (!file) return 0;
  try {
    let largest = 0;
    const { fields } = await readFileMetadata(file);
    for (const column of structsAt(fields, ROW_GROUPS).flatMap((group) => structsAt(group, COLUMNS))) {
      const chunk = structAt(column, COLUMN_METADATA);
      if ((integerAt(chunk, CHUNK_PLAIN_BYTES) ?? 0) < LARGE_BYTES) continue;
      const from = integerAt(chunk, DICTIONARY_OFFSET) || (integerAt(chunk, DATA_OFFSET) ?? 0);
      for (let at = from; at < from + (integerAt(chunk, CHUNK_BYTES) ?? 0);) {
        const reader = new ThriftReader(await readAt(file, at, HEADER_BYTES));
        const header = reader.struct();
        largest = Math.max(largest, integerAt(header, PAGE_PLAIN_BYTES) ?? 0);
        at += reader.at + Math.max(0, integerAt(header, PAGE_BYTES) ?? Infinity);
      }
    }
    return largest;
  } catch (error) {
    if ((error as Error).name === "RangeError") return block.bytes;
    throw error;
  } finally {
    await file.close();
  }
}
