// Giving a table its settings. Its masks belong to the archive: settings can add to them, and take none away.
import { jsonText } from "../../model/json-text.js";
import { hasRule, strictest } from "../../model/masks.js";
import type { TableSettings } from "../../model/settings.js";
import type { TableDescription } from "../../model/source.js";
import type { Database, Queryable } from "../database/database.js";
import { oweBaseline, oweBaselinesForTimeZone } from "./baselines.js";
import { recordCoverage } from "./coverage.js";
import { type ArchivedTable, endBackOff, findTable, ON_THE_RECORD, tableById } from "./tables.js";
import { findTwins } from "./twins.js";

/** `given` with the masks that these archived tables have. */
export function withHeldMasks(given: TableSettings, holders: ArchivedTable[]): TableSettings {
  const { held: wasHeld = [], ...settings } = given;
  const mask = strictest(...holders.map((table) => table.settings.mask), given.mask);
  const held = Object.entries(mask)
    .filter(([name, kind]) => kind !== "none" && (wasHeld.includes(name) || !hasRule(given.mask, name, kind)))
    .map(([name]) => name);
  const own = holders.find(({ name }) => name.toLowerCase() === given.name.toLowerCase()) ?? holders[0];
  delete settings.lifted;
  return {
    ...settings,
    mask,
    ...(held.length > 0 && { held: held.sort() }),
    ...(own?.settings.lifted && { lifted: own.settings.lifted }),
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
    const [{ id }] = (await transaction.query(
      `INSERT INTO archive.tables AS t (name, location, source, settings, description, key_columns, mask_key_check)
       VALUES ($1, $2, $3, $4::text::jsonb, $5::text::jsonb, $6, $7)
       ON CONFLICT (lower(name)) DO UPDATE
       SET location = $2, source = $3, settings = excluded.settings, description = excluded.description, key_columns = $6,
         mask_key_check = coalesce(t.mask_key_check, $7), baseline_declined_rows = NULL
       RETURNING id`,
      [
        settings.name,
        settings.location,
        description.source,
        jsonText(settings),
        jsonText(description),
        settings.key ?? description.primaryKey,
        maskKeyCheck,
      ],
    )) as [{ id: number }];
    const ids = [id, ...twins.map((twin) => twin.id)];
    await transaction.query(
      "UPDATE archive.tables SET twin_of = $2 WHERE id = ANY ($1::integer[]) AND twin_of IS DISTINCT FROM $2",
      [ids, Math.min(...ids)],
    );
    const table = (await tableById(transaction, id)) as ArchivedTable;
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
  const lock = "SELECT pg_advisory_xact_lock(hashtext($1), hashtext(lower($2)))";
  await transaction.query(lock, ["delta-audit enrol location", storageLocation]);
  await transaction.query(lock, ["delta-audit enrol", name]);
}

export async function replaceSettings(
  transaction: Queryable,
  table: ArchivedTable,
  settings: TableSettings,
): Promise<void> {
  const changed = await transaction.query(
    "UPDATE archive.tables SET settings = $2::text::jsonb WHERE id = $1 AND settings <> $2::text::jsonb RETURNING 1",
    [table.id, jsonText(settings)],
  );
  if (changed.length === 0) return;
  await endBackOff(transaction, table);
  await recordSettings(transaction, { ...table, settings }, table.settings);
  const [coverage] = await transaction.query<{ state: string }>(
    "SELECT state FROM archive.coverage WHERE lower(name) = lower($1) AND ended_at IS NULL",
    [table.name],
  );
  if (coverage?.state === "watched") await recordCoverage(transaction, settings, "watched", null);
}

async function recordSettings(transaction: Queryable, table: ArchivedTable, old: TableSettings | null): Promise<void> {
  const recorded = (of: TableSettings): string =>
    jsonText(Object.fromEntries(ON_THE_RECORD.map((key) => [key, of[key]])));
  await transaction.query(
    `INSERT INTO archive.ledger (table_id, generation, kind, detail)
     SELECT $1, $2, 'settings', $3::text::jsonb WHERE $3::text::jsonb IS DISTINCT FROM $4::text::jsonb`,
    [table.id, table.generation, recorded(table.settings), old && recorded(old)],
  );
}
