// The scheduler role applies each table's `retain`, if its Postgres role may. Any number may run this at once.
import type { Database } from "../archive/database/database.js";
import { tableById } from "../archive/recording/tables.js";
import { toAuditError } from "../model/errors.js";
import type { ServiceSettings } from "../model/settings.js";
import type { Telemetry } from "../model/telemetry.js";
import { counted } from "../model/words.js";
import { dueForExpiry, expire, mayExpire } from "../retention/expire.js";
import { reclaimDisk, type Removable } from "../retention/removal.js";
import { failureLogger, Loop } from "../scheduler/loop.js";

const RETRY_SECONDS = 3600;
/** Looking for tables that are due takes at most this share of the time. */
const SHARE_OF_TIME = 0.01;

export function runExpiry(
  { database, telemetry }: { database: Database; telemetry: Telemetry },
  { expiryIntervalSeconds, reconcileIntervalSeconds }: ServiceSettings,
  stop: AbortSignal,
): Promise<void> {
  const retryAt = new Map<number, number>();
  const putOff = (id: number): unknown =>
    retryAt.set(id, Date.now() + 1000 * Math.min(RETRY_SECONDS, expiryIntervalSeconds));

  async function expireOne(id: number): Promise<Removable[]> {
    const table = await tableById(database, id);
    if (!table) return [];
    try {
      const { removed } = await expire(database, table, { apply: true }, stop);
      if (!removed) return [];
      const { generation, version, changes } = removed;
      telemetry.log("info", "Expired.", { table: table.name, generation, version, changes });
      return [removed];
    } catch (thrown) {
      stop.throwIfAborted();
      const { kind, message } = toAuditError(thrown);
      putOff(id);
      telemetry.failed(kind);
      telemetry.log("error", message, { task: "expire", table: table.name, kind });
      return [];
    }
  }

  async function round(): Promise<number> {
    const started = performance.now();
    const due = (await dueForExpiry(database, expiryIntervalSeconds)).filter(
      (id) => (retryAt.get(id) ?? 0) <= Date.now(),
    );
    const pause = Math.max(reconcileIntervalSeconds, (performance.now() - started) / 1000 / SHARE_OF_TIME);
    if (due.length > 0 && !(await mayExpire(database))) {
      due.forEach(putOff);
      const message = `${counted(due.length, "table has", "tables have")} versions past "retain", and this user may not remove them. Allow it with audit.grant_expirer, or run "delta-audit expire --yes" as the archive's owner.`;
      telemetry.log("warn", message, { task: "expire" });
      return pause;
    }
    const removed: Removable[] = [];
    for (const id of due) removed.push(...(await expireOne(id)));
    const disk = await reclaimDisk(database, removed, stop);
    if (disk) telemetry.log("info", disk, { task: "expire" });
    return pause;
  }

  return new Loop().run(stop, round, failureLogger(telemetry, "expire"));
}
