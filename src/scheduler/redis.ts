import { Redis, type RedisOptions } from "ioredis";
import { AuditError, messageOf } from "../model/errors.js";

const TIMEOUT_MS = 5000;
/** Longer than a worker blocks while it waits for a job. */
const SILENCE_MS = 30_000;

/** A worker's commands wait for Redis to come back. Any other fails at once, or after a time-out. */
export function openRedis(url: string, use: "worker" | "commands", ca?: string): Redis {
  const options: RedisOptions = {
    connectTimeout: TIMEOUT_MS,
    socketTimeout: SILENCE_MS,
    keepAlive: 30_000,
    retryStrategy: (attempts) => Math.min(200 * attempts, 2000),
    // After a fail-over, the old primary answers as a replica.
    reconnectOnError: ({ message }) => message.startsWith("READONLY"),
    ...(url.startsWith("rediss:") && ca !== undefined ? { tls: { ca } } : {}),
    ...(use === "worker"
      ? { maxRetriesPerRequest: null }
      : { maxRetriesPerRequest: 0, enableOfflineQueue: false, commandTimeout: TIMEOUT_MS }),
  };
  // Unheard, the event would end the process. The commands that it fails report it.
  return new Redis(url, options).on("error", () => undefined);
}

export function redisFailure(url: string, error: unknown): AuditError {
  const cause = messageOf(error).replace(/\.$/, "");
  const cure = /certificate/i.test(cause)
    ? "Name its certificate authority's file in REDIS_CA_FILE, and use a host name that its certificate has"
    : "Check that it is running, and that REDIS_URL is right";
  return new AuditError(
    "unreachable",
    `Redis at ${new URL(url).host} failed: ${cause}. ${cure}. Work is only delayed meanwhile.`,
  );
}
