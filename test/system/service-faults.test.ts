// One fault at a time, on real processes: outages, a frozen worker, a large commit and SIGTERM.
import { readdirSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "@jest/globals";
import { archived, deploy, expectPlainOnce } from "../support/service/deployment.js";
import { type Service, until } from "../support/service/process.js";
import { CAPTURE_BEGINS, COPY, type Tap } from "../support/service/tap.js";
import { afterFile } from "../support/cleanup.js";
import { startRedis } from "../support/servers.js";
import { writeLargeTable } from "../support/writers/writer.js";

const says = (service: Service, text: string) =>
  until(`the log says "${text}"`, () => service.logs.some(({ msg }) => msg.includes(text)));

/** Resolves, once the statement is being held back, to the function that lets it go on. */
const holdAt = (tap: Tap, statement: string) =>
  new Promise<() => void>((held) => tap.onNext(statement, () => new Promise<void>((release) => held(release))));

test("Redis stops for 10 s with work waiting and comes back empty: /readyz shows it, and the work resumes", async () => {
  const redis = await startRedis();
  afterFile(redis.remove);
  const d = await deploy({}, redis.url);
  const t = d.table("t", "plain", 2);
  d.configure(t.entry);
  const scheduler = d.serve("scheduler");
  await until("a job waits", async () => (await scheduler.metrics())['delta_audit_queue_jobs{state="waiting"}'] === 1);
  await redis.stop("SIGKILL");
  await redis.start();
  const worker = d.serve("worker");
  await archived(t, 2);

  await redis.stop("SIGKILL");
  const outage = sleep(10_000);
  t.table.advance();
  await until("the new commits are pending", async () => (await t.status()).pending === 2);
  for (const service of [scheduler, worker]) {
    expect(await service.get("/readyz")).toEqual({
      status: 503,
      text: expect.stringMatching(/postgres: ok\nredis: Redis at/),
    });
    expect(await service.get("/healthz")).toMatchObject({ status: 200 });
  }
  await outage;
  await redis.start();
  await expectPlainOnce(t);
  await Promise.all([scheduler.ready(), worker.ready()]);
  expect([...scheduler.strayLines, ...worker.strayLines]).toEqual([]);
});

test("a version that fails again and again while the source is down is captured when it returns", async () => {
  const d = await deploy();
  const t = d.table("t", "plain");
  const mount = join(d.folder, "mount");
  // A link to itself fails every read, as a broken mount does, and says nothing about what exists.
  const pointAt = (target: string) => (symlinkSync(target, `${mount}.new`), renameSync(`${mount}.new`, mount));
  pointAt("lake");
  d.configure({ ...t.entry, path: join(mount, "t") });
  d.tap.onNext(CAPTURE_BEGINS, () => pointAt("mount"));
  d.serveTapped();
  await until(
    "it has failed three times",
    async () => (await d.archive.query("SELECT FROM archive.commits WHERE attempts >= 3"))[0],
  );
  expect(await t.status()).toMatchObject({
    pending: 5,
    gaps: 0,
    last_error: expect.stringContaining("Check the disk"),
  });

  pointAt("lake");
  await expectPlainOnce(t);
  await until("the error is cleared", async () => (await t.status()).last_error === null);
});

test("a worker stalls past its job lock and another takes the job: each change is stored once", async () => {
  const d = await deploy({ jobLock: "2s", shutdownTimeout: "5m" });
  const t = d.table("t", "plain");
  d.configure(t.entry);
  const held = holdAt(d.tap, CAPTURE_BEGINS);
  const [stalled] = [d.serveTapped("worker"), d.serve("scheduler")];
  const release = await held;
  stalled.child.kill("SIGSTOP");
  release();
  d.serve("worker");
  await archived(t, 4);

  stalled.child.kill("SIGCONT");
  // It ends only when its own attempt has.
  expect(await stalled.stop()).toBe(0);
  expect(stalled.logs.filter(({ msg }) => msg === "Captured.")).toEqual([]);
  await expectPlainOnce(t);
});

test("one commit of 300 rows of 1 MB is captured whole, in bounded memory, while /healthz answers", async () => {
  const d = await deploy();
  const path = join(d.folder, "large");
  const written = writeLargeTable("large_values", path);
  d.configure({ path, key: "id" });
  const service = d.serve();
  await service.ready();
  const health = new Set<number>();
  const isCaptured = async () => {
    health.add((await service.get("/healthz").catch(() => ({ status: 0 }))).status);
    return service.logs.some(({ msg }) => msg === "Captured.");
  };
  await until("it is captured", isCaptured, 400);

  expect([...health]).toEqual([200]);
  const digests = await d.archive.query("SELECT md5(after ->> 'body') FROM audit.changes ORDER BY key -> 'id'");
  expect(digests.map(({ md5 }) => md5)).toEqual(written);
  expect(digests).toHaveLength(300);
  const peakKiB = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${service.child.pid}/status`, "utf8"))![1];
  expect(Number(peakKiB)).toBeLessThan(1.5 * 2 ** 20);
});

test("SIGTERM lets a running capture finish, and starts nothing new", async () => {
  const d = await deploy({ shutdownTimeout: "5m" });
  const t = d.table("t", "plain", 0);
  d.configure(t.entry);
  const held = holdAt(d.tap, COPY);
  const service = d.serveTapped();
  const release = await held;
  const exited = service.stop();
  await says(service, "Shutting down.");
  t.table.advance();
  expect(await service.get("/readyz")).toEqual({ status: 503, text: expect.stringContaining("Shutting down") });
  // Long enough for a poll to have come due.
  await sleep(1200);
  release();
  expect(await exited).toBe(0);
  expect(await t.tally()).toBe("+3");
});

test("at the deadline a running capture is rolled back, and the next start does it", async () => {
  const d = await deploy({ shutdownTimeout: "1s", jobLock: "2s" });
  const t = d.table("t", "plain");
  d.configure(t.entry);
  // The rows are in Postgres by then.
  const held = holdAt(d.tap, "archive.record_batches(");
  const service = d.serveTapped();
  await held;
  expect(await service.stop()).toBe(0);
  await says(service, "deadline has passed");
  expect(await t.status()).toMatchObject({ pending: 5 });
  expect(await d.archive.query("SELECT FROM archive.blocks")).toEqual([]);
  expect(readdirSync(d.env.DELTA_AUDIT_SPILL_DIR)).toEqual([]);

  d.serve();
  await expectPlainOnce(t);
});
