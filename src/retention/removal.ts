// What `expire` and `forget` share: what a removal takes, and getting its disk back.
import type { Database } from "../archive/database/database.js";
import { valueOf } from "../archive/database/expressions.js";
import { sql } from "../archive/database/kysely.js";
import { counted } from "../model/words.js";

/** As `archive.removable` gives it. */
export interface Removable {
  commits: number;
  changes: number;
  baseline_rows: number;
  first_generation?: number;
  first_version?: number;
  last_committed_at?: string;
  partitions: number[];
}

export function describeRemovable({ changes, baseline_rows: rows, commits }: Removable): string {
  const baselines = rows > 0 ? `, ${counted(rows, "snapshot row")}` : "";
  return `${counted(changes, "change")}${baselines} and the parameters of ${counted(commits, "commit")}`;
}

/** Returns what there is to say of the tables that were too large or too busy to be written anew. */
export async function reclaimDisk(
  database: Database,
  removed: Removable[],
  signal?: AbortSignal,
): Promise<string | null> {
  if (removed.length === 0) return null;
  const left: string[] = [];
  for (const partition of [...new Set(removed.flatMap(({ partitions }) => partitions)), null]) {
    const table = await database.transaction(
      (transaction) => valueOf(transaction, sql<string | null>`archive.reclaim_disk(${partition}::smallint)`),
      signal,
    );
    if (table !== null) left.push(table);
  }
  if (left.length === 0) return null;
  return `Postgres keeps the freed space of tables that are large or busy, and the old values in it, until it is used again or they are nearly empty. To have it back now, run this at a quiet time: VACUUM FULL ${left.join(", ")}`;
}
