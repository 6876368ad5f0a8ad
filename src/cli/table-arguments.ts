import { existsSync } from "node:fs";
import type { Queryable } from "../archive/database/database.js";
import { findTable } from "../archive/recording/tables.js";
import type { Config } from "../config/load.js";
import { tableSettings } from "../config/settings.js";
import { AuditError } from "../model/errors.js";
import { matchesPattern } from "../model/masks.js";
import { sameName } from "../model/schema.js";
import { isPattern, locationKey, type TableSettings } from "../model/settings.js";

export interface TableFlags {
  config?: string;
  name?: string;
  key?: string[];
}

const CATALOG_NAME = /^(`([^`]|``)+`|[^`./\\]+)(\.(`([^`]|``)+`|[^`./\\]+)){1,2}$/;

/** The tables that `sync` was given. One that the config or the archive knows keeps its settings, masks above all. */
export async function tablesToSync(
  database: Queryable,
  typed: string[],
  flags: TableFlags,
  config: Config | null,
): Promise<TableSettings[]> {
  if (typed.length === 0) return config?.tables ?? [];
  const tables = new Map<string, TableSettings>();
  for (const text of typed) {
    const settings = await settingsOf(database, text, flags, config);
    const table = { ...settings, name: flags.name ?? settings.name, key: flags.key ?? settings.key };
    const id = isPattern(table) ? table.location : table.name.toLowerCase();
    const namesake = tables.get(id);
    if (namesake && locationKey(namesake) !== locationKey(table)) {
      throw new AuditError(
        "usage",
        `${namesake.location} and ${table.location} would both be named ${table.name}. Sync one by itself, with --name.`,
      );
    }
    tables.set(id, table);
  }
  return [...tables.values()];
}

async function settingsOf(
  database: Queryable,
  text: string,
  { name }: TableFlags,
  config: Config | null,
): Promise<TableSettings> {
  if (!text.trim()) throw new AuditError("usage", "A table's path is empty. Check the variable that it came from.");
  const isOnDisk = existsSync(text);
  const entry = !isOnDisk && CATALOG_NAME.test(text) ? { table: text } : { path: text };
  const fresh = tableSettings({ ...entry, name }, config?.defaults ?? {}, process.cwd());
  const isSame = (table: TableSettings): boolean => locationKey(table) === locationKey(fresh);

  const configured = config?.tables.find(isSame) ?? config?.tables.find((table) => sameName(table.name, text));
  if (configured) return configured;
  const pattern = config?.tables.find(
    (table) => isPattern(table) && matchesPattern(locationKey(table), locationKey(fresh)),
  );
  if (pattern) return { ...pattern, name: fresh.name, location: fresh.location, exclude: [] };

  const archived = (await findTable(database, fresh.name))?.settings;
  const isJustTheName =
    name === undefined &&
    sameName(fresh.name, text) &&
    (archived?.locatedBy === "table" || !existsSync(`${text}/_delta_log`));
  if (archived && (isSame(archived) || isJustTheName)) return archived;
  // The same table by its other source goes on with the same key and masks, once its history is found to continue.
  return archived ? { ...archived, locatedBy: fresh.locatedBy, location: fresh.location, via: fresh.via } : fresh;
}
