// Deletion vectors, as PROTOCOL.md's "Deletion Vector Format" and the Roaring bitmap format specification give them.
import { crc32 } from "node:zlib";
import { AuditError } from "../../model/errors.js";
import type { DeletionVector } from "./actions.js";
import { resolveLogPath } from "./locations.js";

const Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
const PORTABLE_MAGIC = 1681511377;
const NATIVE_MAGIC = 1681511376;
const COOKIE_WITH_RUNS = 12347;
const COOKIE_WITHOUT_RUNS = 12346;

/** The file that holds the vector, or `null` if it is inline. */
export function vectorLocation({ storageType, pathOrInlineDv }: DeletionVector, root: string): string | null {
  if (storageType === "i") return null;
  if (storageType === "p") return resolveLogPath(root, pathOrInlineDv);
  if (storageType !== "u" || pathOrInlineDv.length < 20) throw corrupt("its storage type is unknown");
  const uuid = decodeZ85(pathOrInlineDv.slice(-20))
    .toString("hex")
    .replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  const prefix = pathOrInlineDv.slice(0, -20);
  return resolveLogPath(root, `${prefix && `${prefix}/`}deletion_vector_${uuid}.bin`);
}

/** One bit for each of a data file's `rows`, set where the row is deleted. `file` is `vectorLocation`'s content. */
export function decodeVector(vector: DeletionVector, file: Buffer | null, rows: number): Uint8Array {
  const bits = new Uint8Array(Math.ceil(rows / 8));
  let deleted = 0;
  try {
    readBitmaps(file ? checkedSlice(vector, file) : decodeZ85(vector.pathOrInlineDv), (row) => {
      // Refusing a repeat also bounds the work by the number of rows.
      if (row >= rows || isSet(bits, row)) throw corrupt("it names a row twice, or one that the file does not have");
      bits[Math.floor(row / 8)] = (bits[Math.floor(row / 8)] ?? 0) | (1 << (row % 8));
      deleted++;
    });
  } catch (error) {
    throw error instanceof AuditError ? error : corrupt("it is cut short");
  }
  if (deleted !== vector.cardinality) throw corrupt("it does not have as many rows as the log says");
  return bits;
}

function isSet(bits: Uint8Array, row: number): boolean {
  return ((bits[Math.floor(row / 8)] ?? 0) & (1 << (row % 8))) !== 0;
}

function checkedSlice({ offset, sizeInBytes }: DeletionVector, file: Buffer): Buffer {
  // The file's first byte is its format version.
  const start = (offset ?? 1) + 4;
  if (file.readUInt32BE(start - 4) !== sizeInBytes) throw corrupt("its size is not the one in the log");
  const data = file.subarray(start, start + sizeInBytes);
  if (file.readUInt32BE(start + sizeInBytes) !== crc32(data)) throw corrupt("its checksum is wrong");
  return data;
}

function readBitmaps(data: Buffer, mark: (row: number) => void): void {
  if (data.readUInt32LE(0) === PORTABLE_MAGIC) {
    for (let left = Number(data.readBigUInt64LE(4)), at = 12; left > 0; left--) {
      at = readBitmap(data, at + 4, data.readUInt32LE(at) * 2 ** 32, mark);
    }
    return;
  }
  // The protocol's own inline example has this header big-endian, and Spark writes it little-endian.
  const read = data.readUInt32BE(0) === NATIVE_MAGIC ? data.readUInt32BE.bind(data) : data.readUInt32LE.bind(data);
  if (read(0) !== NATIVE_MAGIC) throw corrupt("its format is unknown");
  for (let index = 0, at = 8; index < read(4); index++) at = readBitmap(data, at + 4, index * 2 ** 32, mark);
}

/** Reads one 32-bit Roaring bitmap, and returns where it ends. */
function readBitmap(data: Buffer, start: number, base: number, mark: (row: number) => void): number {
  const hasRuns = data.readUInt16LE(start) === COOKIE_WITH_RUNS;
  if (!hasRuns && data.readUInt32LE(start) !== COOKIE_WITHOUT_RUNS) throw corrupt("its bitmap format is unknown");
  const containers = hasRuns ? data.readUInt16LE(start + 2) + 1 : data.readUInt32LE(start + 4);
  const headers = hasRuns ? start + 4 + Math.ceil(containers / 8) : start + 8;
  let at = headers + containers * (hasRuns && containers < 4 ? 4 : 8);
  for (let container = 0; container < containers; container++) {
    const first = base + data.readUInt16LE(headers + container * 4) * 65_536;
    const count = data.readUInt16LE(headers + container * 4 + 2) + 1;
    if (hasRuns && isSet(data.subarray(start + 4), container)) {
      const end = at + 2 + data.readUInt16LE(at) * 4;
      for (at += 2; at < end; at += 4) {
        const from = first + data.readUInt16LE(at);
        for (let row = from, last = from + data.readUInt16LE(at + 2); row <= last; row++) mark(row);
      }
    } else if (count <= 4096) {
      for (const end = at + count * 2; at < end; at += 2) mark(first + data.readUInt16LE(at));
    } else {
      for (let bit = 0; bit < 65_536; bit++) if (data.readUInt8(at + (bit >> 3)) & (1 << (bit & 7))) mark(first + bit);
      at += 8192;
    }
  }
  return at;
}

function decodeZ85(text: string): Buffer {
  if (text.length % 5 !== 0) throw corrupt("its Z85 text is cut short");
  const bytes = Buffer.alloc((text.length / 5) * 4);
  for (let group = 0; group < text.length / 5; group++) {
    const digits = text
      .slice(group * 5, group * 5 + 5)
      .split("")
      .map((digit) => Z85.indexOf(digit));
    const value = digits.reduce((sum, digit) => sum * 85 + digit, 0);
    if (digits.includes(-1) || value >= 2 ** 32) throw corrupt("its text is not Z85");
    bytes.writeUInt32BE(value, group * 4);
  }
  return bytes;
}

function corrupt(why: string): AuditError {
  return new AuditError("corrupt", `A deletion vector is corrupt: ${why}. Restore its file from a backup.`);
}
