// What each service watches, as its config and its patterns' matches give it.
import type { TableSettings, VerifySettings } from "../../model/settings.js";
import type { DiscoveredTable } from "../../model/source.js";
import type { Queryable, Transaction } from "../database/database.js";
import { jsonText } from "../../model/json-text.js";
import { ON_THE_RECORD } from "../recording/tables.js";

export interface ServiceConfig {
  tables: TableSettings[];
  verify: VerifySettings | null;
}

export type Watch =
  | { kind: "table" | "pattern"; name: string; settings: TableSettings }
  | { kind: "conflict"; name: string; settings: TableSettings; error: string }
  | { kind: "verify"; name: string; settings: VerifySettings };

export type StoredWatch = Watch & { matches: DiscoveredTable[] | null; hasPending: boolean };

/** A config that no running scheduler has confirmed for this long gives way to one that is running. */
const ABANDONED_AFTER_SECONDS = 60;

/** Whether the config is still the service's, or is left to a replica that started later with another. */
export async function confirmConfig(database: Queryable, service: string, hash: string): Promise<boolean> {
  const [row] = await database.query<{ settled: boolean }>(
    `UPDATE archive.services SET confirmed_at = CASE WHEN config_hash = $2 THEN now() ELSE confirmed_at END
     WHERE name = $1 RETURNING confirmed_at > now() - make_interval(secs => $3) AS settled`,
    [service, hash, ABANDONED_AFTER_SECONDS],
  );
  return row?.settled ?? false;
}

/** Whether a scheduler that still runs follows another config than this. */
export async function hasOtherConfig(database: Queryable, service: string, hash: string): Promise<boolean> {
  const sql = `SELECT FROM archive.services
    WHERE name = $1 AND config_hash <> $2 AND confirmed_at > now() - make_interval(secs => $3)`;
  return (await database.query(sql, [service, hash, ABANDONED_AFTER_SECONDS])).length > 0;
}

/** Leaves the table to a running service that has it enrolled with settings that store other things, and names that one. */
export async function yieldToRival(database: Queryable, service: string, table: string): Promise<string | null> {
  const [rival] = await database.query<{ name: string }>(
    `UPDATE archive.watches ours SET table_id = NULL
     FROM archive.watches theirs JOIN archive.services s ON s.name = theirs.service
     WHERE (ours.service, ours.kind, ours.name) = ($1, 'table', $2)
       AND s.name <> $1 AND s.confirmed_at > now() - make_interval(secs => $3)
       AND theirs.table_id = (SELECT id FROM archive.tables WHERE lower(name) = lower($2))
       AND EXISTS (SELECT FROM unnest($4::text[]) key WHERE ours.settings -> key IS DISTINCT FROM theirs.settings -> key)
     RETURNING s.name`,
    [service, table, ABANDONED_AFTER_SECONDS, ON_THE_RECORD],
  );
  return rival?.name ?? null;
}

export async function saveConfig(
  transaction: Transaction,
  service: string,
  hash: string,
  config: ServiceConfig,
): Promise<void> {
  await transaction.query(
    `INSERT INTO archive.services VALUES ($1, $2, $3::text::jsonb)
     ON CONFLICT (name) DO UPDATE SET config_hash = $2, config = excluded.config, confirmed_at = now()`,
    [service, hash, jsonText(config)],
  );
  // A restart often brings the cure, such as a new credential.
  await transaction.query("UPDATE archive.watches SET retry_at = NULL WHERE service = $1 AND retry_at IS NOT NULL", [
    service,
  ]);
}

/** No other scheduler changes the service's list of watches until the transaction ends. */
export async function lockWatches(
  transaction: Transaction,
  service: string,
): Promise<{ config: ServiceConfig; watches: StoredWatch[] }> {
  const [{ config }] = (await transaction.query(
    "SELECT config FROM archive.services WHERE name = $1 FOR NO KEY UPDATE",
    [service],
  )) as [{ config: ServiceConfig }];
  const watches = await transaction.query<StoredWatch>(
    `SELECT kind, name, settings, matches, error,
       EXISTS (SELECT FROM archive.commits WHERE table_id = w.table_id AND status = 'pending') AS "hasPending"
     FROM archive.watches w WHERE service = $1`,
    [service],
  );
  return { config, watches };
}

/** Makes these the service's watches. One that is new, or has new settings, is due at its `dueAt`. */
export async function replaceWatches(
  transaction: Transaction,
  service: string,
  watches: (Watch & { dueAt: Date })[],
): Promise<void> {
  await transaction.query(
    `WITH wanted AS (
       SELECT * FROM jsonb_to_recordset($2::text::jsonb)
         AS w (kind text, name text, settings jsonb, error text, "dueAt" timestamptz)),
     removed AS (
       DELETE FROM archive.watches w
       WHERE service = $1 AND NOT EXISTS (SELECT FROM wanted WHERE (kind, name) = (w.kind, w.name)))
     INSERT INTO archive.watches AS w (service, kind, name, settings, error, due_at)
     SELECT $1, kind, name, settings, error, "dueAt" FROM wanted
     WHERE NOT EXISTS (
       SELECT FROM archive.watches
       WHERE (service, kind, name) = ($1, wanted.kind, wanted.name) AND settings = wanted.settings)
     ON CONFLICT (service, kind, name) DO UPDATE
     SET settings = excluded.settings, error = excluded.error, due_at = excluded.due_at, table_id = NULL,
       retry_at = NULL, failures = 0`,
    [service, jsonText(watches)],
  );
}

/** A pattern that loses all its tables at once keeps them: a lost mount or grant is likelier than a drop of each. */
export async function saveMatches(
  transaction: Transaction,
  service: string,
  pattern: string,
  matches: DiscoveredTable[],
): Promise<void> {
  await transaction.query(
    `UPDATE archive.watches SET matches = $3::text::jsonb
     WHERE (service, kind, name) = ($1, 'pattern', $2) AND (matches IS NULL OR $4)`,
    [service, pattern, jsonText(matches), matches.some(({ skipped }) => !skipped)],
  );
}

export async function watchedSchedules(database: Queryable, service: string): Promise<string[]> {
  const sql = "SELECT DISTINCT settings ->> 'schedule' AS schedule FROM archive.watches WHERE service = $1";
  return (await database.query<{ schedule: string }>(sql, [service])).map(({ schedule }) => schedule);
}
