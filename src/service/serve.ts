// The life of a `serve` process: start the parts of its role, and stop them in order.
import { setMaxListeners } from "node:events";
import { readFileSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { format } from "node:util";
import { Registry } from "prom-client";
import { CaptureWorker } from "../../workers/capture-worker.js";
import { assertWritable } from "../archive/database/access.js";
import type { Database } from "../archive/database/database.js";
import { openDatabase } from "../archive/database/open.js";
import { assertMigrated } from "../archive/database/migrate.js";
import { serviceConfig } from "../archive/service/schedulers.js";
import { readEnvironment } from "../config/environment.js";
import { AuditError, toAuditError } from "../model/errors.js";
import type { Settings } from "../model/settings.js";
import type { Telemetry } from "../model/telemetry.js";
import { archiveMetrics } from "../monitoring/archive-metrics.js";
import { startMonitoring } from "../monitoring/server.js";
import { serviceTelemetry } from "../monitoring/telemetry.js";
import { nextTimes } from "../scheduler/cron.js";
import { failureLogger } from "../scheduler/loop.js";
import { CaptureQueue } from "../scheduler/queue.js";
import { Scheduler, type Verify } from "../scheduler/scheduler.js";
import { withContext } from "./context.js";
import { runControls, TABLES_JUDGED_AT_ONCE } from "./controls.js";
import { runScheduledVerify } from "../proof/scheduled-verify.js";
import { listenAddress, logLevel, queueAddress } from "./environment.js";
import { runExpiry } from "./expiry.js";
import { upgrade } from "./upgrade.js";

export type Role = "all" | "scheduler" | "worker";

/** After the deadline, for rolling back and for cancelling warehouse statements. */
const CLEAN_UP_MS = 3000;

export interface ServeRequest {
  settings: Settings;
  role: Role;
  dataDir?: string;
}

/** Runs until `stop` is aborted, and then shuts down within `service.shutdownTimeout` and a few seconds. */
export async function serve({ settings, role, dataDir }: ServeRequest, stop: AbortSignal): Promise<void> {
  const { service } = settings;
  const environment = readEnvironment(process.env, dataDir);
  const address = queueAddress(process.env, service.queuePrefix);
  const { host, port } = listenAddress(process.env);
  if (!environment.databaseUrl && role !== "all") {
    throw new AuditError("usage", `--role ${role} shares the archive with other processes, so it needs DATABASE_URL.`);
  }
  const crons = settings.tables.flatMap(({ schedule, warehouse }) => [schedule, warehouse.schedule]);
  for (const schedule of new Set([...crons, settings.verify?.schedule])) if (schedule) nextTimes(schedule, 1);
  const [schedules, works] = [role !== "worker", role !== "scheduler"];
  const registry = new Registry();
  const telemetry = serviceTelemetry(registry, { version: ownVersion(), role }, logLevel(process.env));
  logStrayOutput(telemetry);

  const database = await openDatabase({
    url: environment.databaseUrl,
    dataDir: environment.dataDir,
    create: true,
    connections:
      2 + (schedules ? service.pollConcurrency + 5 + TABLES_JUDGED_AT_ONCE : 0) + (works ? 2 * service.concurrency : 0),
    frozenWriterSeconds: service.jobLockSeconds,
  });
  const queue = new CaptureQueue(address);
  const server = await startMonitoring(host, port, {
    probes: {
      postgres: () => assertWritable(database).then(() => assertMigrated(database)),
      redis: () => queue.ping(),
      service: () => (stop.aborted ? Promise.reject(new AuditError("cancelled", "Shutting down.")) : Promise.resolve()),
    },
    async metrics() {
      const state = schedules && (await archiveMetrics(database, service.queuePrefix, () => queue.counts()));
      return (await registry.metrics()) + (state ? await state.metrics() : "");
    },
  });
  telemetry.log("info", "Listening.", { host, port: (server.address() as AddressInfo).port });
  if (database.isEmbedded) telemetry.log("warn", "The archive is embedded, which is for trying out. Set DATABASE_URL.");

  const deadline = new AbortController();
  setMaxListeners(0, stop, deadline.signal);
  const finished = withContext(database, telemetry, async (context) => {
    await migrateWhenPossible(database, telemetry, stop);
    if (stop.aborted) return;
    const verify: Verify = (verifySettings, signal) =>
      runScheduledVerify(
        context,
        { ...verifySettings, signingKeyFile: environment.signingKeyFile },
        process.env,
        signal,
      );
    telemetry.log("info", "Started.");
    await Promise.all([
      schedules && new Scheduler(context, settings, queue, verify).run(stop),
      schedules && runControls(context, settings, stop),
      schedules && runExpiry(context, service, stop),
      works && new CaptureWorker(context, service, address, serviceConfig(settings).hash).run(stop, deadline.signal),
    ]);
  }).finally(() => database.close());

  // Whatever hangs, the process ends soon after the deadline, and Postgres then rolls back what is left.
  const givenUp = async (): Promise<void> => {
    if (!stop.aborted) await new Promise((resolve) => stop.addEventListener("abort", resolve));
    telemetry.log("info", "Shutting down.", { seconds: service.shutdownTimeoutSeconds });
    await sleep(service.shutdownTimeoutSeconds * 1000);
    telemetry.log("warn", "The shutdown deadline has passed, so running captures are rolled back. They stay pending.");
    deadline.abort();
    await sleep(CLEAN_UP_MS);
  };
  await Promise.race([finished, givenUp()]);
  queue.close();
  server.close();
  telemetry.log("info", "Stopped.");
}

async function migrateWhenPossible(database: Database, telemetry: Telemetry, stop: AbortSignal): Promise<void> {
  const logFailure = failureLogger(telemetry, "migrate");
  while (!stop.aborted) {
    try {
      const applied = await upgrade(database, (level, message) => telemetry.log(level, message), stop);
      if (applied.length > 0) telemetry.log("info", "The archive was migrated.", { migrations: applied.join() });
      return;
    } catch (error) {
      if (stop.aborted) return;
      if (toAuditError(error).kind === "usage") throw error;
      logFailure(error);
      await sleep(1000);
    }
  }
}

/** Libraries write to the console, and a driver may drop a promise: neither may break the JSON log or end the service. */
function logStrayOutput(telemetry: Telemetry): void {
  const warn = (...parts: unknown[]): void =>
    telemetry.log("warn", format(...parts.map((part) => (part instanceof Error ? part.message : part))));
  Object.assign(console, { log: warn, info: warn, warn, error: warn });
  process.removeAllListeners("warning").on("warning", warn);
  process.on("unhandledRejection", failureLogger(telemetry, "background"));
}

function ownVersion(): string {
  const text = readFileSync(new URL("../../../package.json", import.meta.url), "utf8");
  return (JSON.parse(text) as { version: string }).version;
}
