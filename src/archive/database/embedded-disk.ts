// PGlite starts Postgres with fsync off, on a file system that has no fsync. This gives it both.
import { fstatSync, fsyncSync } from "node:fs";
import { open, readdir } from "node:fs/promises";
import { join } from "node:path";
import { PGlite, type PGliteOptions } from "@electric-sql/pglite";
import { NodeFS } from "@electric-sql/pglite/nodefs";
import pMap from "p-map";

/** The part of Emscripten's NODEFS that Postgres's calls on an open file reach. */
interface HostFiles {
  stream_ops: { fsync?: (stream: { nfd: number }) => number };
  tryFSOperation(operation: () => void): void;
}

/** Windows can't sync a folder, and does not need to. */
const SYNCS_FOLDERS = process.platform !== "win32";

class SyncingFS extends NodeFS {
  override async init(...args: Parameters<NodeFS["init"]>): ReturnType<NodeFS["init"]> {
    const { emscriptenOpts } = await super.init(...args);
    const addFsync = (module: unknown): void => {
      const files = (module as { NODEFS: HostFiles }).NODEFS;
      files.stream_ops.fsync = ({ nfd }): number => {
        files.tryFSOperation(() => (SYNCS_FOLDERS || fstatSync(nfd).isFile()) && fsyncSync(nfd));
        return 0;
      };
    };
    return { emscriptenOpts: { ...emscriptenOpts, preRun: [addFsync, ...(emscriptenOpts.preRun ?? [])] } };
  }
}

/** With these, a commit is on disk when it returns, as on a server. Emscripten's fdatasync does nothing. */
export function durably(cluster: string): PGliteOptions {
  return {
    fs: new SyncingFS(cluster),
    startParams: [...PGlite.defaultStartParams, "-c", "fsync=on", "-c", "wal_sync_method=fsync"],
  };
}

export async function syncFolder(folder: string): Promise<void> {
  if (SYNCS_FOLDERS) await sync(folder, "r");
}

/** For what initdb wrote, which it does not sync. */
export async function syncTree(folder: string): Promise<void> {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  await pMap(
    entries,
    (entry) => {
      const path = join(entry.parentPath, entry.name);
      return entry.isDirectory() ? syncFolder(path) : sync(path, "r+");
    },
    { concurrency: 16 },
  );
  await syncFolder(folder);
}

async function sync(path: string, flags: string): Promise<void> {
  const file = await open(path, flags);
  await file.sync().finally(() => file.close());
}
