// What each service watches, as its config and its patterns' matches give it.
import { locationKey, type TableSettings, type VerifySettings } from "../../model/settings.js";
import type { DiscoveredTable } from "../../model/source.js";
import type { Queryable, Transaction } from "../database/database.js";
import { jsonText } from "../../model/json-text.js";
import { ON_THE_RECORD } from "../recording/tables.js";

export type Watch =
  | { kind: "table" | "pattern"; name: string; settings: TableSettings }
  | { kind: "conflict"; name: string; settings: TableSettings; error: string }
  | { kind: "verify"; name: string; settings: VerifySettings };

/** `listedBy` has the hashes of the configs that list it. */
export type ListedWatch = Watch & { listedBy: string[]; matches?: DiscoveredTable[] | null };

export type StoredWatch = Watch & { matches: DiscoveredTable[] | null; hasPending: boolean };

/** Masks add up, so only the other settings can pull a table two ways. */
const EXCLUSIVE_SETTINGS = ON_THE_RECORD.filter((setting) => setting !== "mask");

/** Leaves the table to a running service that has it enrolled with settings that store other things, and names that one. */
export async function yieldToRival(database: Queryable, service: string, table: string): Promise<string | null> {
  const [rival] = await database.query<{ service: string }>(
    `UPDATE archive.watches ours SET table_id = NULL
     FROM archive.watches theirs
     WHERE (ours.service, ours.kind, ours.name) = ($1, 'table', $2) AND theirs.service <> $1
       AND theirs.table_id = (SELECT id FROM archive.tables WHERE lower(name) = lower($2))
       AND EXISTS (SELECT FROM archive.schedulers WHERE service = theirs.service AND expires_at > now())
       AND EXISTS (SELECT FROM unnest($3::text[]) key WHERE ours.settings -> key IS DISTINCT FROM theirs.settings -> key)
     RETURNING theirs.service`,
    [service, table, EXCLUSIVE_SETTINGS],
  );
  return rival?.service ?? null;
}

export function storedWatches(database: Queryable, service: string): Promise<StoredWatch[]> {
  return database.query<StoredWatch>(
    `SELECT kind, name, settings, matches, error,
       EXISTS (SELECT FROM archive.commits WHERE table_id = w.table_id AND status = 'pending') AS "hasPending"
     FROM archive.watches w WHERE service = $1`,
    [service],
  );
}

/** Each archived table's `locationKey`, by its name in lower case. */
export async function archivedLocations(database: Queryable): Promise<Map<string, string>> {
  const tables = await database.query<Pick<TableSettings, "name" | "location" | "locatedBy">>(
    `SELECT name, location, settings ->> 'locatedBy' AS "locatedBy" FROM archive.tables`,
  );
  return new Map(tables.map((table) => [table.name.toLowerCase(), locationKey(table)]));
}

/** Makes these the service's watches. One that is new, or has new settings, is due at its `dueAt`. */
export async function replaceWatches(
  transaction: Transaction,
  service: string,
  watches: (ListedWatch & { dueAt: Date })[],
): Promise<void> {
  await transaction.query(
    `WITH wanted AS (
       SELECT * FROM jsonb_to_recordset($2::text::jsonb)
         AS w (kind text, name text, settings jsonb, error text, "dueAt" timestamptz, "listedBy" text[], matches jsonb)),
     removed AS (
       DELETE FROM archive.watches w
       WHERE service = $1 AND NOT EXISTS (SELECT FROM wanted WHERE (kind, name) = (w.kind, w.name))),
     relisted AS (
       UPDATE archive.watches w SET listed_by = "listedBy", matches = wanted.matches FROM wanted
       WHERE (w.service, w.kind, w.name) = ($1, wanted.kind, wanted.name) AND w.settings = wanted.settings
         AND (w.listed_by, w.matches) IS DISTINCT FROM ("listedBy", wanted.matches))
     INSERT INTO archive.watches AS w (service, kind, name, settings, error, due_at, listed_by, matches)
     SELECT $1, kind, name, settings, error, "dueAt", "listedBy", matches FROM wanted
     WHERE NOT EXISTS (
       SELECT FROM archive.watches
       WHERE (service, kind, name) = ($1, wanted.kind, wanted.name) AND settings = wanted.settings)
     ON CONFLICT (service, kind, name) DO UPDATE
     SET settings = excluded.settings, error = excluded.error, due_at = excluded.due_at, table_id = NULL,
       retry_at = NULL, failures = 0, listed_by = excluded.listed_by, matches = excluded.matches`,
    [service, jsonText(watches)],
  );
}

/** A pattern that loses all its tables at once keeps them: a lost mount or grant is likelier than a drop of each. */
export async function saveMatches(
  transaction: Transaction,
  service: string,
  pattern: { name: string; settings: TableSettings },
  matches: DiscoveredTable[],
): Promise<void> {
  await transaction.query(
    `UPDATE archive.watches SET matches = $3::text::jsonb
     WHERE (service, kind, name) = ($1, 'pattern', $2) AND settings = $5::text::jsonb AND (matches IS NULL OR $4)`,
    [service, pattern.name, jsonText(matches), matches.some(({ skipped }) => !skipped), jsonText(pattern.settings)],
  );
}

export async function watchedSchedules(database: Queryable, service: string): Promise<string[]> {
  const sql = "SELECT DISTINCT settings ->> 'schedule' AS schedule FROM archive.watches WHERE service = $1";
  return (await database.query<{ schedule: string }>(sql, [service])).map(({ schedule }) => schedule);
}
