// Which schedulers of a service are running, and with which configs.
import { createHash } from "node:crypto";
import { jsonText } from "../../model/json-text.js";
import type { TableSettings, VerifySettings } from "../../model/settings.js";
import type { Queryable, Transaction } from "../database/database.js";

export interface ServiceConfig {
  hash: string;
  tables: TableSettings[];
  verify: VerifySettings | null;
}

export interface Registration {
  id: string;
  service: string;
  config: ServiceConfig;
  /** How long it counts as running without a renewal. */
  seconds: number;
}

export function serviceConfig({ tables, verify }: Omit<ServiceConfig, "hash">): ServiceConfig {
  return { hash: createHash("sha256").update(JSON.stringify({ tables, verify })).digest("hex"), tables, verify };
}

/** No other scheduler changes the service's schedulers or its list of watches until the transaction ends. */
export async function lockService(transaction: Transaction, service: string): Promise<void> {
  await transaction.query("INSERT INTO archive.services VALUES ($1) ON CONFLICT DO NOTHING", [service]);
  await transaction.query("SELECT FROM archive.services WHERE name = $1 FOR NO KEY UPDATE", [service]);
}

/** Returns when it started, so that one that was taken for dead can come back in its old place. */
export async function register(
  transaction: Transaction,
  { id, service, config, seconds }: Registration,
  startedAt: Date | null,
): Promise<Date> {
  const [registered] = (await transaction.query(
    `INSERT INTO archive.schedulers
     VALUES ($1, $2, $3, $4::text::jsonb, coalesce($5, clock_timestamp()), clock_timestamp() + make_interval(secs => $6))
     ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at
     RETURNING started_at AS "startedAt"`,
    [id, service, config.hash, jsonText(config), startedAt, seconds],
  )) as [{ startedAt: Date }];
  // A restart often brings the cure, such as a new credential.
  await transaction.query("UPDATE archive.watches SET retry_at = NULL WHERE service = $1 AND retry_at IS NOT NULL", [
    service,
  ]);
  return registered.startedAt;
}

/** `null` if it has been taken for dead. */
export async function renewRegistration(
  database: Queryable,
  { id, seconds }: Registration,
): Promise<{ hasSilentPeer: boolean } | null> {
  const [renewed] = await database.query<{ hasSilentPeer: boolean }>(
    `UPDATE archive.schedulers own SET expires_at = now() + make_interval(secs => $2) WHERE id = $1
     RETURNING EXISTS (SELECT FROM archive.schedulers WHERE service = own.service AND id <> $1 AND expires_at <= now())
       AS "hasSilentPeer"`,
    [id, seconds],
  );
  return renewed ?? null;
}

/** Takes the others for dead: those that have not renewed in time, or all of them. */
export async function removePeers(
  transaction: Transaction,
  { id, service }: Registration,
  which: "silent" | "all",
): Promise<void> {
  await transaction.query(
    "DELETE FROM archive.schedulers WHERE service = $1 AND id <> $2 AND ($3 OR expires_at <= now())",
    [service, id, which === "all"],
  );
}

export async function deregister(transaction: Transaction, { id }: Registration): Promise<void> {
  await transaction.query("DELETE FROM archive.schedulers WHERE id = $1", [id]);
}

export async function hasOtherConfig(database: Queryable, { service, config }: Registration): Promise<boolean> {
  const sql = "SELECT FROM archive.schedulers WHERE service = $1 AND config_hash <> $2 AND expires_at > now()";
  return (await database.query(sql, [service, config.hash])).length > 0;
}

/** Each config once, that of the scheduler that started last first. */
export async function runningConfigs(database: Queryable, service: string): Promise<ServiceConfig[]> {
  const rows = await database.query<{ config: ServiceConfig }>(
    `SELECT config FROM (
       SELECT DISTINCT ON (config_hash) config, started_at FROM archive.schedulers
       WHERE service = $1 ORDER BY config_hash, started_at DESC) latest
     ORDER BY started_at DESC`,
    [service],
  );
  return rows.map(({ config }) => config);
}
