// From the tables that `sync` or `check` was given to their settings.
import { existsSync, realpathSync } from "node:fs";
import type { Queryable } from "../archive/database/database.js";
import { findTable } from "../archive/recording/tables.js";
import { tableAt } from "../archive/recording/twins.js";
import type { CaptureContext } from "../capture/context.js";
import { entriesFor, expand, type Expansion, withAllMasks } from "../capture/entries.js";
import type { Config } from "../config/load.js";
import { tableSettings } from "../config/settings.js";
import { AuditError } from "../model/errors.js";
import { withMasksOf } from "../model/tags.js";
import { sameName } from "../model/schema.js";
import { isPattern, locationKey, type TableSettings } from "../model/settings.js";

export interface TableFlags {
  name?: string;
  key?: string[];
}

const CATALOG_NAME = /^(`([^`]|``)+`|[^`./\\]+)(\.(`([^`]|``)+`|[^`./\\]+)){1,2}$/;

/** What is typed only picks tables. Each keeps the name and the settings that the config, or else the archive, has. */
export async function tablesToSync(
  context: Pick<CaptureContext, "database" | "sources">,
  typed: string[],
  flags: TableFlags,
  config: Config | null,
  signal: AbortSignal,
): Promise<Expansion> {
  if (typed.length === 0) return expand(context, config?.tables ?? [], signal);
  const { database } = context;
  const tables = new Map<string, TableSettings>();
  const rest: Omit<Expansion, "tables"> = { skipped: [], failures: [] };
  for (const text of typed) {
    const given = await meaningOf(database, text, flags, config);
    const found = await expand(context, [given], signal);
    rest.skipped.push(...found.skipped);
    rest.failures.push(...found.failures);
    for (const match of found.tables) {
      const settings = await settingsOf(database, match, flags, config);
      const table = { ...settings, name: flags.name ?? settings.name, key: flags.key ?? settings.key };
      const namesake = tables.get(table.name.toLowerCase());
      if (namesake && locationKey(namesake) !== locationKey(table)) {
        throw new AuditError(
          "usage",
          `${namesake.location} and ${table.location} would both be named ${table.name}. Sync one by itself, with --name.`,
        );
      }
      tables.set(table.name.toLowerCase(), table);
    }
  }
  return { ...rest, tables: [...tables.values()] };
}

/** What a config would say for a location, or a pattern of them, as it was typed. */
export function entryOf(text: string): { table: string } | { path: string } {
  if (!text.trim()) throw new AuditError("usage", "A table's path is empty. Check the variable that it came from.");
  return !existsSync(text) && CATALOG_NAME.test(text) ? { table: text } : { path: text };
}

/** A name from the config or the archive, or else a location or a pattern of them. */
async function meaningOf(
  database: Queryable,
  text: string,
  { name }: TableFlags,
  config: Config | null,
): Promise<TableSettings> {
  const fresh = tableSettings({ ...entryOf(text), name }, config?.defaults ?? {}, process.cwd());
  const configured =
    config?.tables.find((table) => locationKey(table) === locationKey(fresh)) ??
    config?.tables.find((table) => sameName(table.name, text));
  if (configured) return configured;
  const archived = name === undefined && sameName(fresh.name, text) ? await findTable(database, text) : null;
  const isJustTheName = archived?.settings.locatedBy === "table" || !existsSync(`${text}/_delta_log`);
  return archived && isJustTheName ? archived.settings : fresh;
}

async function settingsOf(
  database: Queryable,
  table: TableSettings,
  flags: TableFlags,
  config: Config | null,
): Promise<TableSettings> {
  const entries = config?.tables ?? [];
  const real = existsSync(table.location) ? { ...table, location: realpathSync(table.location) } : table;
  const [entry] = [...entriesFor(table, entries), ...entriesFor(real, entries)];
  if (entry && !isPattern(entry)) return withAllMasks(entry, entries);

  const there = (await tableAt(database, table)) ?? (await tableAt(database, real));
  const namesake = await findTable(database, table.name);
  const name = flags.name ?? there?.name ?? table.name;
  const where = { locatedBy: table.locatedBy, location: table.location, via: table.via };
  const archived = flags.name === undefined ? (there ?? namesake) : (namesake ?? there);
  let settings = table;
  if (entry) settings = { ...entry, name, location: there?.settings.location ?? table.location, exclude: [] };
  else if (archived && archived.id === there?.id && table.locatedBy === there.settings.locatedBy)
    settings = there.settings;
  // The same table by its other source goes on with the same key and masks, once its history is found to continue.
  else if (archived) settings = { ...archived.settings, ...where };
  // A second name takes the first one's settings, but nothing of it may expire unasked.
  if (!entry && archived && !sameName(archived.name, name)) settings = { ...settings, retain: table.retain };
  return withAllMasks(withMasksOf(settings, config?.defaults ?? {}, withAllMasks(real, entries)), entries);
}
