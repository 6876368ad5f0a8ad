// Giving a table its settings. Its masks belong to the archive: settings can add to them, and take none away.
import type { RawBuilder } from "kysely";
import { hasRule, type MaskRules, strictest } from "../../model/masks.js";
import type { TableSettings } from "../../model/settings.js";
import type { TableDescription } from "../../model/source.js";
import { allMaskTags, canHaveTags, TAG_RULE } from "../../model/tags.js";
import type { Database, Queryable } from "../database/database.js";
import { anyOf, jsonb, valueOf } from "../database/expressions.js";
import { sql } from "../database/kysely.js";
import { endBackOff } from "./back-off.js";
import { oweBaseline, oweBaselinesForTimeZone } from "./baselines.js";
import { recordCoverage } from "./coverage.js";
import { type ArchivedTable, findTable, selectTables } from "./tables.js";
import { findTwins } from "./twins.js";

/** The settings that decide what is stored, or can hide a change from review. A change of one is a ledger entry. */
export const ON_THE_RECORD = [
  "location",
  "key",
  "mask",
  "maskTags",
  "lifted",
  "capture",
  "snapshot",
  "start",
  "acceptFilters",
  "writerTimeZone",
  "automation",
  "noise",
  "rules",
  "retain",
] as const;

/** `given` with the masks that these archived tables have. */
export function withHeldMasks(given: TableSettings, holders: ArchivedTable[]): TableSettings {
  const { held: wasHeld = [], ...settings } = given;
  const namesake = holders.find(({ name }) => name.toLowerCase() === given.name.toLowerCase());
  const { lifted } = (namesake ?? holders[0])?.settings ?? {};
  const mask = strictest(...holders.map((table) => table.settings.mask), given.mask);
  const { maskTags } = allMaskTags(
    ...(canHaveTags(given) ? holders : []).map((table) => table.settings.maskTags),
    given.maskTags,
  );
  const tagged = maskTags && namesake?.settings.tagged;
  const leftOut = (rules: MaskRules | undefined, wanted: MaskRules | undefined, prefix = ""): string[] =>
    Object.entries(rules ?? {})
      .filter(([name, kind]) => kind !== "none" && (wasHeld.includes(prefix + name) || !hasRule(wanted, name, kind)))
      .map(([name]) => prefix + name);
  const untagged = Object.entries(mask).filter(([name, kind]) => !hasRule(tagged, name, kind));
  const held = [...leftOut(Object.fromEntries(untagged), given.mask), ...leftOut(maskTags, given.maskTags, TAG_RULE)];
  delete settings.lifted;
  delete settings.tagged;
  return {
    ...settings,
    mask,
    ...(maskTags && { maskTags }),
    ...(tagged && { tagged }),
    ...(held.length > 0 && { held: held.sort() }),
    ...(lifted && { lifted }),
  };
}

/** Enrols a table, or gives an enrolled one these settings. Its new masks go to its other names too. */
export async function saveTable(
  database: Database,
  given: TableSettings,
  description: TableDescription,
  maskKeyCheck: string | null,
  signal?: AbortSignal,
): Promise<ArchivedTable> {
  return database.transaction(async (transaction) => {
    await lockEnrolment(transaction, given, description);
    const twins = await findTwins(transaction, given, description);
    const settings = withHeldMasks(given, twins);
    const old = await findTable(transaction, settings.name);
    const { db } = transaction;
    const columns = {
      location: settings.location,
      source: description.source,
      settings: jsonb(settings),
      description: jsonb(description),
      key_columns: settings.key ?? description.primaryKey,
    };
    const { id } = await db
      .insertInto("archive.tables")
      .values({ ...columns, name: settings.name, mask_key_check: maskKeyCheck })
      .onConflict((conflict) =>
        conflict.expression(sql`lower(name)`).doUpdateSet({
          ...columns,
          mask_key_check: sql`coalesce(tables.mask_key_check, excluded.mask_key_check)`,
          baseline_declined_rows: null,
        }),
      )
      .returning("id")
      .executeTakeFirstOrThrow();
    const ids = [id, ...twins.map((twin) => twin.id)];
    const eldest = Math.min(...ids);
    await db
      .updateTable("archive.tables")
      .set({ twin_of: eldest })
      .where("id", "=", anyOf(ids))
      .where("twin_of", "is distinct from", eldest)
      .execute();
    const table = await selectTables(transaction).where("id", "=", id).executeTakeFirstOrThrow();
    // New settings may be the cure that a stuck version was waiting for.
    await endBackOff(transaction, table);
    if (old && old.settings.capture !== "all" && settings.capture === "all") await oweBaseline(transaction, table);
    if (old) await oweBaselinesForTimeZone(transaction, table, old.settings);
    await recordSettings(transaction, table, old?.settings ?? null);
    await recordCoverage(transaction, settings, "watched", null);
    for (const twin of twins.filter((other) => other.id !== id)) {
      await replaceSettings(transaction, twin, withHeldMasks(twin.settings, [twin, table]));
    }
    return table;
  }, signal);
}

/** Held to the end of the transaction, by whoever changes the masks of this table under any name. */
export async function lockEnrolment(
  transaction: Queryable,
  { name, location }: TableSettings,
  { storageLocation = location }: TableDescription,
): Promise<void> {
  const lock = (kind: string, what: string): Promise<unknown> =>
    valueOf(transaction, sql`pg_advisory_xact_lock(hashtext(${kind}), hashtext(lower(${what})))`);
  await lock("delta-audit enrol location", storageLocation);
  await lock("delta-audit enrol", name);
}

export async function replaceSettings(
  transaction: Queryable,
  table: ArchivedTable,
  settings: TableSettings,
): Promise<void> {
  const { db } = transaction;
  const changed = await db
    .updateTable("archive.tables")
    .set({ settings: jsonb(settings) })
    .where("id", "=", table.id)
    .where("settings", "<>", jsonb(settings))
    .returning("id")
    .executeTakeFirst();
  if (!changed) return;
  await endBackOff(transaction, table);
  await recordSettings(transaction, { ...table, settings }, table.settings);
  const coverage = await db
    .selectFrom("archive.coverage")
    .select("state")
    .where(sql<boolean>`lower(name) = lower(${table.name})`)
    .where("ended_at", "is", null)
    .executeTakeFirst();
  if (coverage?.state === "watched") await recordCoverage(transaction, settings, "watched", null);
}

async function recordSettings(transaction: Queryable, table: ArchivedTable, old: TableSettings | null): Promise<void> {
  const recorded = (of: TableSettings | null): RawBuilder<unknown> =>
    jsonb(of && Object.fromEntries(ON_THE_RECORD.map((key) => [key, of[key]])));
  await sql`
    INSERT INTO archive.ledger (table_id, generation, kind, detail)
    SELECT ${table.id}, ${table.generation}, 'settings', detail FROM (SELECT ${recorded(table.settings)}) given(detail)
    WHERE detail IS DISTINCT FROM ${recorded(old)}
  `.execute(transaction.db);
}
