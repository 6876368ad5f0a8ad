// Makes the queue hold what Postgres says is due. Nothing else enqueues, so a job that vanishes is only late.
import { type DueJob, dueJobs } from "../archive/service/backlog.js";
import type { Queryable } from "../archive/database/database.js";
import { type CaptureQueue, jobId } from "./queue.js";
import { WarehouseTurns } from "./warehouse-turns.js";

/** Enough for several workers to share a backfill, and few enough that Redis stays small. */
const JOBS_PER_TABLE = 16;
const STEPS_PER_DOUBLING = 8;
/** More than the steps in a century, on either side of the deadline. */
const STEPS = 512;

/**
 * Lower runs sooner. Every table's first job comes before any table's second, so a backfill takes turns with the
 * others; among equals, what expires soonest is first. The scale is logarithmic, so a job's priority rarely changes.
 */
export function priorityOf({ place, secondsLeft }: Pick<DueJob, "place" | "secondsLeft">): number {
  const steps = Math.round(STEPS_PER_DOUBLING * Math.log2(1 + Math.abs(secondsLeft) / 60));
  const urgency = Math.sign(secondsLeft) * Math.min(steps, STEPS - 1);
  return (place - 1) * 2 * STEPS + STEPS + urgency;
}

export class Reconciler {
  /** As this scheduler last set them, to spare Redis a look at every job each time. */
  private priorities = new Map<string, number>();
  private readonly turns = new WarehouseTurns();

  constructor(
    private readonly database: Queryable,
    private readonly queue: CaptureQueue,
    private readonly service: string,
  ) {}

  /** Returns how many jobs are due. */
  async reconcile(): Promise<number> {
    // Redis is read first: a job that finishes in between is then not added again.
    const live = await this.queue.liveIds();
    const due = await dueJobs(this.database, this.service, JOBS_PER_TABLE);
    const jobs = due.map((job) => ({ ...job, id: jobId(job), priority: priorityOf(job) }));
    jobs.sort((a, b) => a.priority - b.priority);
    const missing = this.turns.admit(
      jobs.filter(({ id }) => !live.has(id)),
      jobs.filter(({ id }) => live.has(id)),
    );
    for (let at = 0; at < missing.length; at += 500) await this.queue.add(missing.slice(at, at + 500));
    for (const { id, priority } of jobs) {
      if (live.has(id) && this.priorities.get(id) !== priority) await this.queue.reprioritise(id, priority);
    }
    this.priorities = new Map(jobs.map(({ id, priority }) => [id, priority]));
    return jobs.length;
  }
}
