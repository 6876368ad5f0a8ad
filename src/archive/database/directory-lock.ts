import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DuckDBInstance } from "@duckdb/node-api";
import { AuditError, messageOf } from "../../model/errors.js";

const WAIT_MS = 15_000;

/** The operating system's locks are per process, so they don't keep this one out. */
const heldHere = new Set<string>();

/**
 * Keeps other processes out of an embedded archive, and returns how to let them in again.
 *
 * Node has no file locks, and a lock file that is kept fresh by a timer goes stale while PGlite blocks the event loop.
 * DuckDB holds a real lock on a database file, which the system drops if the process dies, so an empty one serves.
 */
export async function lockDirectory(directory: string): Promise<() => void> {
  for (const deadline = Date.now() + WAIT_MS; Date.now() < deadline; await sleep(200)) {
    if (heldHere.has(directory)) continue;
    heldHere.add(directory);
    try {
      const lock = await DuckDBInstance.create(join(directory, "lock"), { threads: "1" });
      return () => {
        lock.closeSync();
        heldHere.delete(directory);
      };
    } catch (error) {
      heldHere.delete(directory);
      if (!/Could not set lock|already open|used by another process/i.test(messageOf(error))) {
        throw new AuditError("archive", `${directory} can't be locked: ${messageOf(error)}. Check its permissions.`);
      }
    }
  }
  throw new AuditError(
    "archive",
    `Another delta-audit process is using the embedded archive in ${directory}, which takes one at a time. Wait for it to end, or share a Postgres server by setting DATABASE_URL.`,
  );
}
