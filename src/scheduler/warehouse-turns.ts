// Caps the jobs of each warehouse in the queue, so that more workers don't mean more statements on it.
import type { DueJob } from "../archive/service/backlog.js";

type Candidate = Pick<DueJob, "tableId" | "warehouse">;

export class WarehouseTurns {
  /** The tables that had a job in the queue after the last round. */
  private hadATurn = new Set<number>();

  /** Those of `waiting`, given most urgent first, that may join the jobs that are `live`. */
  admit<T extends Candidate>(waiting: T[], live: T[]): T[] {
    const ofWarehouse = new Map<string, number>();
    const ofTable = new Map<number, number>();
    const count = ({ tableId, warehouse }: T): void => {
      if (!warehouse) return;
      ofWarehouse.set(warehouse.name, (ofWarehouse.get(warehouse.name) ?? 0) + 1);
      ofTable.set(tableId, (ofTable.get(tableId) ?? 0) + 1);
    };
    // One table never fills a warehouse that has room for two, however long its captures take.
    const fits = ({ tableId, warehouse }: T): boolean =>
      !warehouse ||
      ((ofWarehouse.get(warehouse.name) ?? 0) < warehouse.concurrency &&
        (ofTable.get(tableId) ?? 0) < Math.max(1, warehouse.concurrency - 1));

    live.forEach(count);
    // A backfill always holds the most urgent job, so after each turn it lets the other tables go first.
    const lateness = ({ tableId }: T): number => Number(this.hadATurn.has(tableId));
    const admitted: T[] = [];
    for (const job of waiting.toSorted((a, b) => lateness(a) - lateness(b))) {
      if (!fits(job)) continue;
      count(job);
      admitted.push(job);
    }
    this.hadATurn = new Set(ofTable.keys());
    return admitted;
  }
}
