// The BullMQ queue. A job is nothing but its id, which names rows in Postgres, so Redis can lose any part of one.
import { Queue } from "bullmq";
import type { Redis } from "ioredis";
import type { Job } from "../archive/service/backlog.js";
import { openRedis, redisFailure } from "./redis.js";

export const QUEUE_NAME = "captures";

export interface QueueAddress {
  url: string;
  /** Certificates to trust for `rediss:`, in PEM. */
  ca?: string;
  prefix: string;
}

export function jobId({ tableId, generation, kind, version }: Job): string {
  return `${kind}-${tableId}-${generation}-${version}`;
}

export function parseJobId(id: string): Job | null {
  const [, kind, tableId, generation, version] =
    /^(range|version|baseline)-(\d{1,9})-(\d{1,9})-(\d{1,15})$/.exec(id) ?? [];
  if (!kind) return null;
  return {
    kind: kind as Job["kind"],
    tableId: Number(tableId),
    generation: Number(generation),
    version: Number(version),
  };
}

export class CaptureQueue {
  private readonly redis: Redis;
  private queue: Queue | null = null;
  private lastError: unknown = new Error("not connected yet");

  constructor(private readonly address: QueueAddress) {
    this.redis = openRedis(address.url, "commands", address.ca)
      .on("error", (error) => (this.lastError = error))
      .on("ready", () => (this.lastError = new Error("the connection was closed")));
  }

  /** Resolves once the first attempt to connect has ended, either way. */
  async connecting(): Promise<void> {
    if (this.redis.status === "ready" || this.redis.status === "reconnecting") return;
    await new Promise((resolve) => this.redis.once("ready", resolve).once("close", resolve));
  }

  async ping(): Promise<void> {
    const { db } = this.redis.options;
    // The driver stays in database 0, and says nothing, if the URL's number is out of range.
    await this.use(() => (db ? this.redis.select(db) : this.redis.ping()));
  }

  /** The fields of Redis's INFO. */
  async info(): Promise<Map<string, string>> {
    const text = await this.use(() => this.redis.info());
    return new Map([...text.matchAll(/^(\w+):(.*?)\r?$/gm)].map(([, name = "", value = ""]) => [name, value]));
  }

  /** The jobs that wait or run. */
  async liveIds(): Promise<Set<string>> {
    return new Set(await this.use((queue) => queue.getRanges(["active", "waiting", "prioritized", "delayed"], 0, -1)));
  }

  /** Priorities run from 1, the most urgent. */
  async add(jobs: { id: string; priority: number }[]): Promise<void> {
    await this.use(async (queue) => {
      // An eviction can leave a job's key behind in no list, where it would make Redis ignore the id for ever.
      await Promise.all(jobs.map(({ id }) => queue.remove(id)));
      await queue.addBulk(
        jobs.map(({ id, priority }) => ({
          name: "capture",
          data: {},
          opts: { jobId: id, priority, removeOnComplete: true, removeOnFail: true },
        })),
      );
    });
  }

  async reprioritise(id: string, priority: number): Promise<void> {
    await this.use(async (queue) => {
      const job = await queue.getJob(id);
      // It fails if the job has just finished, and then there is nothing to change.
      if (job && job.priority !== priority) await job.changePriority({ priority }).catch(() => undefined);
    });
  }

  async counts(): Promise<{ waiting: number; active: number }> {
    return this.use(async (queue) => ({
      waiting: await queue.getJobCountByTypes("waiting", "prioritized", "delayed"),
      active: await queue.getActiveCount(),
    }));
  }

  close(): void {
    this.forgetQueue();
    this.redis.disconnect();
  }

  private async use<T>(work: (queue: Queue) => Promise<T>): Promise<T> {
    if (this.redis.status !== "ready") throw redisFailure(this.address.url, this.lastError);
    try {
      this.queue ??= new Queue(QUEUE_NAME, {
        connection: this.redis,
        prefix: this.address.prefix,
        streams: { events: { maxLen: 100 } },
      }).on("error", () => undefined);
      return await work(this.queue);
    } catch (error) {
      // A Queue whose first command failed stays broken.
      this.forgetQueue();
      throw redisFailure(this.address.url, error);
    }
  }

  private forgetQueue(): void {
    this.queue?.close().catch(() => undefined);
    this.queue = null;
  }
}
