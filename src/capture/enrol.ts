// From the config's entries to enrolled tables: patterns are expanded, and settings are checked against each table.
import { isDeepStrictEqual } from "node:util";
import { recordCoverage } from "../archive/recording/coverage.js";
import { type ArchivedTable, archivedSchemas, findTable, renamesOf, saveTable } from "../archive/recording/tables.js";
import { AuditError, needsAPerson, toAuditError } from "../model/errors.js";
import { columnPaths, Masks, matchesPattern, type Rename } from "../model/masks.js";
import { fieldIndex, sameName, type Schema } from "../model/schema.js";
import { isPattern, locationKey, type TableSettings } from "../model/settings.js";
import type { DiscoveredTable, TableDescription } from "../model/source.js";
import { type CaptureContext, withTimeout } from "./context.js";
import { warnOfLiftedMasks, weakMasks } from "./mask-warnings.js";
import { assertSameTable } from "./moves.js";
import { POLL_TIMEOUT_SECONDS } from "./poll.js";
import { checkMaskKey } from "./table-rules.js";

export interface Expansion {
  tables: TableSettings[];
  skipped: { settings: TableSettings; reason: string }[];
  /** Patterns that could not be expanded, and matches that can't be enrolled. */
  failures: { settings: TableSettings; error: AuditError }[];
}

export function discover(
  { sources }: Pick<CaptureContext, "sources">,
  pattern: TableSettings,
  parent: AbortSignal,
): Promise<DiscoveredTable[]> {
  return withTimeout(parent, POLL_TIMEOUT_SECONDS, async (signal) =>
    (await sources.of(pattern, signal)).discover(pattern, signal),
  );
}

/** The tables that these entries mean now. */
export async function expand(
  context: Pick<CaptureContext, "sources">,
  entries: TableSettings[],
  signal: AbortSignal,
): Promise<Expansion> {
  const matches = new Map<TableSettings, DiscoveredTable[]>();
  const failures: Expansion["failures"] = [];
  for (const pattern of entries.filter(isPattern)) {
    try {
      matches.set(pattern, await discover(context, pattern, signal));
    } catch (error) {
      failures.push({ settings: pattern, error: toAuditError(error) });
    }
  }
  const expansion = resolveEntries(entries, (pattern) => matches.get(pattern) ?? null);
  return { ...expansion, failures: [...failures, ...expansion.failures] };
}

/**
 * An entry of its own outranks a pattern, and an earlier pattern a later one, even while its matches are unknown
 * (`null`): a table must not be archived without the masks that it was meant to have.
 */
export function resolveEntries(
  entries: TableSettings[],
  matchesOf: (pattern: TableSettings) => DiscoveredTable[] | null,
): Expansion {
  const expansion: Expansion = { tables: entries.filter((entry) => !isPattern(entry)), skipped: [], failures: [] };
  const locations = new Set(expansion.tables.map(locationKey));
  const names = new Map(expansion.tables.map((table) => [table.name.toLowerCase(), table]));
  const unknown: string[] = [];
  for (const pattern of entries.filter(isPattern)) {
    const found = matchesOf(pattern);
    if (!found) unknown.push(locationKey(pattern));
    for (const { name, location, skipped } of found ?? []) {
      const settings = { ...pattern, name, location, exclude: [] };
      const key = locationKey(settings);
      const namesake = names.get(name.toLowerCase());
      if (locations.has(key) || unknown.some((earlier) => matchesPattern(earlier, key))) continue;
      if (skipped) {
        expansion.skipped.push({ settings, reason: skipped });
      } else if (namesake) {
        const message = `${location} and ${namesake.location} would have the same name. Give one an entry of its own, with a name.`;
        expansion.failures.push({ settings, error: new AuditError("usage", message) });
      } else {
        expansion.tables.push(settings);
        locations.add(key);
        names.set(name.toLowerCase(), settings);
      }
    }
  }
  expansion.skipped = expansion.skipped.filter(({ settings }) => !names.has(settings.name.toLowerCase()));
  return expansion;
}

/**
 * Enrols a table, or brings its settings up to date. With settings that it already has, the source is not asked.
 * `isCovered` says that it was recorded as watched before: doing so again could undo its removal meanwhile.
 */
export async function enrol(
  context: CaptureContext,
  settings: TableSettings,
  parent: AbortSignal,
  isCovered = false,
): Promise<ArchivedTable> {
  const { database } = context;
  const known = await findTable(database, settings.name);
  try {
    const maskKeyCheck = checkMaskKey(settings, context.maskKey, known?.maskKeyCheck ?? null);
    if (known && isDeepStrictEqual(known.settings, JSON.parse(JSON.stringify(settings)))) {
      if (!isCovered) await recordCoverage(database, settings, "watched", null);
      return known;
    }
    const description = await vet(context, settings, known, parent);
    await warnOfLiftedMasks(context, settings);
    const warnings = weakMasks(settings, description.schema, context.maskKey);
    for (const message of [...warnings, ...(known ? changesOf(known.settings, settings) : [])]) {
      context.telemetry.log("warn", message, { table: settings.name });
    }
    return await withTimeout(parent, POLL_TIMEOUT_SECONDS, (signal) =>
      saveTable(database, settings, description, maskKeyCheck, signal),
    );
  } catch (thrown) {
    const error = toAuditError(thrown);
    // A mistyped path is no table. The service records it itself, since it also records when it leaves the config.
    if (!known && needsAPerson(error.kind) && error.kind !== "not_found")
      await recordCoverage(database, settings, "refused", error.message);
    throw error;
  }
}

/** What one mistyped argument of `sync` can change for good. */
function changesOf(old: TableSettings, settings: TableSettings): string[] {
  const changes: string[] = [];
  if (locationKey(old) !== locationKey(settings)) {
    changes.push(`It is now read from ${settings.location}, and no longer from ${old.location}.`);
  }
  const [was, is] = [old, settings].map(({ key }) => key?.join(", ").toLowerCase() ?? "the declared one, if any");
  if (was !== is) changes.push(`Its key changes from (${was}) to (${is}), for the versions still to be captured.`);
  return changes;
}

/** Describes the table, and fails if these settings don't fit it or what the archive holds under its name. */
export async function vet(
  context: CaptureContext,
  settings: TableSettings,
  known: ArchivedTable | null,
  parent: AbortSignal,
): Promise<TableDescription> {
  const { database } = context;
  checkMaskKey(settings, context.maskKey, known?.maskKeyCheck ?? null);
  const description = await withTimeout(parent, POLL_TIMEOUT_SECONDS, async (signal) => {
    if (known) await assertSameTable(context, known, settings, signal);
    return (await context.sources.of(settings, signal)).describe(settings, signal);
  });
  const earlier = known ? [known.description.schema, ...(await archivedSchemas(database, known))] : [];
  checkColumns(
    settings,
    [description.schema, ...earlier],
    known ? await renamesOf(database, known) : [],
    known?.settings,
  );
  return description;
}

/** The first of `schemas` is the current one. A mask that the table had `before` has been checked already. */
function checkColumns(settings: TableSettings, schemas: Schema[], renames: Rename[], before?: TableSettings): void {
  const columns = (names: string[]): string =>
    `Its columns are: ${names.slice(0, 50).join(", ")}${names.length > 50 ? ", …" : ""}.`;
  const masks = new Masks(settings.mask, renames);
  for (const name of settings.key ?? []) {
    if (!schemas.some((schema) => fieldIndex(schema, name) >= 0) && !renames.some(({ from }) => sameName(from, name))) {
      const names = schemas[0]?.fields.map((field) => field.name) ?? [];
      throw new AuditError("usage", `The key column "${name}" is not in the table. ${columns(names)}`);
    }
    const mask = masks.kindOf([name]);
    if (mask === "redact" || mask === "ignore") {
      throw new AuditError(
        "usage",
        `The key column "${name}" has the mask "${mask}", so it could not identify a row. Use "hash".`,
      );
    }
  }
  const unknown = masks.unknownNames(schemas).find((name) => !before || !Object.hasOwn(before.mask, name));
  if (unknown === undefined) return;
  throw new AuditError(
    "usage",
    `The mask "${unknown}" matches no column, so a misspelling could leave values unmasked. For a column that is dropped or yet to come, use a pattern such as "${unknown}*". ${columns(columnPaths(schemas[0] ?? "void"))}`,
  );
}
