// Expiring and forgetting without a process for each step.
import { expire, type Limit } from "../../src/retention/expire.js";
import type { Guarded } from "./subjects.js";

export async function expireBefore(t: Guarded, limit: Limit, apply = true) {
  return expire(t.archive.database, await t.archived(), { ...limit, apply });
}

/** Gives each of the table's commits a time. */
export function date(t: Pick<Guarded, "table">, timeOf: (version: number) => string | number) {
  for (let version = 0; version <= t.table.latest; version++) {
    t.table.edit(version, "commitInfo", (info) => (info.timestamp = new Date(timeOf(version)).getTime()));
  }
}

export const missing = async (t: Guarded) =>
  (await t.select("SELECT * FROM audit.missing($1)")).map(
    (run) => `${run.generation}: ${run.first_version}-${run.last_version} ${run.reason}`,
  );

export const range = (from: number, to: number) => Array.from({ length: to - from + 1 }, (_, at) => from + at);
