// One request to expire, for one table or for all.
import type { Database, Queryable } from "../archive/database/database.js";
import { assertMigrated } from "../archive/database/migrate.js";
import { mayErase } from "../archive/privacy/erasures.js";
import { commitAt } from "../archive/recording/commits.js";
import { allTables, type ArchivedTable, findTable } from "../archive/recording/tables.js";
import { AuditError, toAuditError } from "../model/errors.js";
import { parseTimeZone, parseWhen } from "../model/when.js";
import { listedTable } from "../questions/tables.js";
import { expire, type Expiry, type Limit, mayExpire } from "./expire.js";
import { reasonOf } from "./owner.js";
import { reclaimDisk, type Removable } from "./removal.js";

export interface ExpiryRequest {
  table?: string;
  /** A version or a time. Without it, each table's `retain` decides. */
  before?: string;
  timeZone?: string;
  reason?: string;
  apply: boolean;
}

export type ExpiryOutcome = { table: ArchivedTable } & ({ expiry: Expiry } | { error: AuditError });

/** One table's failure, such as a hold, stops no other. It returns what there is to say about the disk. */
export async function requestExpiry(
  database: Database,
  request: ExpiryRequest,
  onOutcome: (outcome: ExpiryOutcome) => void,
  signal?: AbortSignal,
): Promise<string | null> {
  const { apply } = request;
  const [limit, reason] = [limitOf(request), reasonOf({ reason: request.reason, apply: false })];
  await assertMigrated(database);
  const removed: Removable[] = [];
  for (const table of await tablesOf(database, request, limit)) {
    try {
      const expiry = await expire(database, table, { ...limit, reason, apply }, signal);
      if (apply && expiry.removed) removed.push(expiry.removed);
      onOutcome({ table, expiry });
    } catch (error) {
      signal?.throwIfAborted();
      onOutcome({ table, error: toAuditError(error) });
    }
  }
  return reclaimDisk(database, removed, signal);
}

function limitOf({ table, before, timeZone }: ExpiryRequest): Limit {
  if (before === undefined) return {};
  const typed = before.trim();
  if (/^(19|20)\d\d$|^20\d\d[01]\d([0-3]\d)?$/.test(typed)) {
    throw new AuditError(
      "usage",
      `--before ${typed} could be a date or a version. Write ${typed.slice(0, 4)}-${typed.slice(4, 6) || "01"}-${typed.slice(6) || "01"} or v${typed}.`,
    );
  }
  const when = parseWhen(typed, parseTimeZone(timeZone));
  if ("earliest" in when && Date.parse(when.earliest) > Date.now()) {
    throw new AuditError(
      "usage",
      `--before ${typed} is in the future. Check the date, or write --before now to expire every version.`,
    );
  }
  if ("earliest" in when) return { time: when.earliest };
  if (table !== undefined) return when;
  throw new AuditError("usage", "A version belongs to one table. Name the table, or give --before a time.");
}

async function tablesOf(database: Queryable, request: ExpiryRequest, { version }: Limit): Promise<ArchivedTable[]> {
  const listed = request.table === undefined ? null : await listedTable(database, request.table);
  const isByRetain = request.before === undefined;
  if (!(await mayErase(database)) && !(isByRetain && (await mayExpire(database)))) {
    throw new AuditError("permission", "This user may not expire that. Connect as the archive's owner.");
  }
  const named = listed && (await findTable(database, listed.name));
  if (named && version !== undefined && !(await commitAt(database, named, version))) {
    throw new AuditError(
      "not_found",
      `The archive of ${named.name} has no version ${version}. "delta-audit commits" lists its versions.`,
    );
  }
  const tables = (named ? [named] : await allTables(database)).filter(({ settings }) => !isByRetain || settings.retain);
  if (tables.length > 0 || !isByRetain) return tables;
  throw new AuditError(
    "usage",
    `${named ? `${named.name} has no` : "No table has a"} "retain". Set it in the config and sync, or say what is to go, as in --before 2020-01-01.`,
  );
}
