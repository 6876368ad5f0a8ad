// What data files say of themselves, from their last bytes alone.
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import pMap from "p-map";
import type { Workspace } from "../../model/workspace.js";
import type { DataFile } from "./actions.js";
import type { DeltaLog } from "./delta-log.js";
import { assertAllowed, resolveLogPath } from "./locations.js";
import { type ParquetFooter, readFooters } from "./parquet-footer.js";

const MAGIC = Buffer.from("PAR1");
/** A Parquet file ends with its footer, the footer's length in four bytes, and the magic. */
const TRAILER_BYTES = 8;
const USUAL_FOOTER_BYTES = 2 ** 16;
const FILES_AT_ONCE = 250;

/** Each file with its footer, which is absent where the file is gone or does not end as Parquet does. */
export async function* footersOf(
  log: DeltaLog,
  allowPaths: string[],
  files: DataFile[],
  workspace: Workspace,
): AsyncGenerator<[DataFile, ParquetFooter | undefined]> {
  const stubOf = (index: number): string => join(workspace.folder, `footer-${index}.parquet`);
  for (let start = 0; start < files.length; start += FILES_AT_ONCE) {
    const some = files.slice(start, start + FILES_AT_ONCE);
    const tails = await pMap(some, (file) => tailOf(log, allowPaths, file), { concurrency: 32 });
    const stubs: string[] = [];
    for (const [index, tail] of tails.entries()) {
      if (!tail) continue;
      stubs.push(stubOf(start + index));
      await writeFile(stubOf(start + index), [MAGIC, tail], { mode: 0o600 });
    }
    const footers = stubs.length > 0 ? await readFooters(workspace, stubs) : undefined;
    await Promise.all(stubs.map((stub) => rm(stub)));
    for (const [index, file] of some.entries()) yield [file, footers?.get(stubOf(start + index))];
  }
}

async function tailOf(log: DeltaLog, allowPaths: string[], { path, size }: DataFile): Promise<Buffer | null> {
  const location = resolveLogPath(log.root, path);
  assertAllowed(location, log.root, allowPaths);
  const last = (bytes: number): Promise<Buffer | null> =>
    log.store.read(location, log.signal, { start: Math.max(0, size - bytes), end: size });
  const tail = size > TRAILER_BYTES ? await last(USUAL_FOOTER_BYTES) : null;
  if (!tail || tail.length < TRAILER_BYTES || !tail.subarray(-MAGIC.length).equals(MAGIC)) return null;
  const needed = tail.readUInt32LE(tail.length - TRAILER_BYTES) + TRAILER_BYTES;
  return needed <= tail.length ? tail.subarray(-needed) : last(needed);
}
