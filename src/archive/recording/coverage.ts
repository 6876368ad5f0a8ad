// Which tables were watched when, and why the others were not.
import type { TableSettings } from "../../model/settings.js";
import type { Queryable } from "../database/database.js";
import { jsonb, rowsOf, valueOf } from "../database/expressions.js";
import { sql } from "../database/kysely.js";

type CoverageState = "watched" | "skipped" | "refused" | "removed";

export async function recordCoverage(
  database: Queryable,
  { name, location, mask }: Pick<TableSettings, "name" | "location" | "mask">,
  state: CoverageState,
  reason: string | null,
): Promise<void> {
  await valueOf(database, sql`archive.record_coverage(${name}, ${location}, ${state}, ${reason}, ${jsonb(mask)})`);
}

/** Why a table was removed: a code for programs, and the sentence that people read. */
export const REMOVALS = {
  vanished: { code: "vanished", reason: "Its pattern no longer finds it: it was dropped, moved or hidden." },
  unlisted: { code: "unlisted", reason: "It is no longer in the config." },
} as const;

export async function recordForgotten(database: Queryable, { name, location }: TableSettings): Promise<void> {
  await valueOf(
    database,
    sql`archive.record_coverage(${name}, ${location}, 'skipped', 'The table was forgotten.', '{}', 'forgotten')`,
  );
}

export interface Unwatched {
  name: string;
  location: string;
  state: "skipped" | "removed";
  reason: string;
  code?: keyof typeof REMOVALS;
  wasOurs: boolean;
}

/** Records that tables are not watched, unless another service watches them, or `sync` does and this service never did. */
export async function recordUnwatched(database: Queryable, tables: Unwatched[]): Promise<void> {
  await sql`
    SELECT archive.record_coverage(u.name, u.location, u.state, u.reason, '{}', u.code)
    FROM jsonb_to_recordset(${jsonb(tables)}) AS u (name text, location text, state text, reason text, code text, "wasOurs" boolean)
    LEFT JOIN archive.coverage c ON lower(c.name) = lower(u.name) AND c.ended_at IS NULL
    WHERE (u."wasOurs" OR c.state IS DISTINCT FROM 'watched') AND (c.state, c.reason) IS DISTINCT FROM (u.state, u.reason)
      AND NOT EXISTS (SELECT FROM archive.watches WHERE kind = 'table' AND lower(name) = lower(u.name))
    ORDER BY lower(u.name)
  `.execute(database.db);
}

/** Records a table as removed if it stands as watched, though no service watches it. */
export async function endStrayCoverage(database: Queryable, name: string): Promise<void> {
  const { code, reason } = REMOVALS.unlisted;
  await sql`
    SELECT archive.record_coverage(name, location, 'removed', ${reason}, '{}', ${code}) FROM archive.coverage
    WHERE lower(name) = lower(${name}) AND ended_at IS NULL AND state = 'watched'
      AND NOT EXISTS (SELECT FROM archive.watches WHERE kind = 'table' AND lower(name) = lower(${name}))
  `.execute(database.db);
}

/** What was to be watched and is not in `audit.tables`: refused tables, and a service's failing patterns and matches. */
export async function unarchived(database: Queryable): Promise<{ name: string; error: string }[]> {
  return rowsOf(
    database,
    sql<{ name: string; error: string }>`
     SELECT DISTINCT ON (name) * FROM (
       SELECT name, error FROM audit.watches WHERE kind <> 'verify' AND error IS NOT NULL
       UNION ALL
       SELECT table_name, reason FROM audit.coverage WHERE state = 'refused' AND ended_at IS NULL
         -- A mistyped one-off command would otherwise be listed for good.
         AND started_at > now() - interval '7 days') failing
     WHERE lower(name) NOT IN (SELECT lower(name) FROM audit.tables) ORDER BY name`,
  );
}
