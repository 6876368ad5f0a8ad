import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { Registry } from "prom-client";
import { AuditError, messageOf, toAuditError } from "../model/errors.js";

const PROBE_TIMEOUT_MS = 2000;
const SCRAPE_TIMEOUT_MS = 20_000;

export interface Endpoints {
  /** What must work for the process to be ready, by name. Each rejects if it doesn't. */
  probes: Record<string, () => Promise<unknown>>;
  metrics(): Promise<string>;
}

type Reply = [status: number, body: string, type?: string];

/** /healthz says only that the process runs, since no restart cures an outage of Postgres or Redis. */
export async function startMonitoring(host: string, port: number, endpoints: Endpoints): Promise<Server> {
  const probes = Object.entries(endpoints.probes).map(([name, probe]) => ({
    name,
    run: shared(probe, PROBE_TIMEOUT_MS),
  }));
  const scrape = shared(() => endpoints.metrics(), SCRAPE_TIMEOUT_MS);

  async function reply(method: string | undefined, path: string | undefined): Promise<Reply> {
    if (method !== "GET" && method !== "HEAD") return [405, "Only GET is served.\n"];
    if (path === "/healthz") return [200, "ok\n"];
    if (path === "/metrics") return [200, await scrape(), Registry.PROMETHEUS_CONTENT_TYPE];
    if (path !== "/readyz") return [404, "Try /metrics, /healthz or /readyz.\n"];
    const results = await Promise.allSettled(probes.map(({ run }) => run()));
    const lines = results.map(
      (result, at) =>
        `${probes[at]?.name}: ${result.status === "fulfilled" ? "ok" : toAuditError(result.reason).message}\n`,
    );
    return [results.every(({ status }) => status === "fulfilled") ? 200 : 503, lines.join("")];
  }

  const server = createServer({ requestTimeout: 10_000, headersTimeout: 10_000 }, (request, response) => {
    void reply(request.method, request.url?.split("?")[0])
      .catch((error: unknown): Reply => [503, `${toAuditError(error).message}\n`])
      .then(([status, body, type = "text/plain; charset=utf-8"]) =>
        response.writeHead(status, { "content-type": type, "x-content-type-options": "nosniff" }).end(body),
      );
  });
  server.maxConnections = 256;
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    throw new AuditError(
      "usage",
      `The service can't listen (${messageOf(error)}). Set HOST and PORT to a free address.`,
    );
  }
  return server.on("error", () => undefined);
}

/** Requests that arrive together share one call, so that no rate of them can use up the connections to Postgres. */
function shared<T>(call: () => Promise<T>, timeoutMs: number): () => Promise<T> {
  let current: Promise<T> | null = null;
  return () =>
    (current ??= new Promise<T>((resolve, reject) => {
      const timer = setTimeout(
        () => reject(new AuditError("unreachable", `No answer in ${timeoutMs / 1000} s.`)),
        timeoutMs,
      );
      call()
        .then(resolve, reject)
        .finally(() => clearTimeout(timer));
    }).finally(() => (current = null)));
}
