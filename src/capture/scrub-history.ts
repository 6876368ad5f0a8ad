import type { Queryable } from "../archive/database/database.js";
import { erasuresOf } from "../archive/erasure/erasures.js";
import { type ArchivedTable, renamesOf } from "../archive/recording/tables.js";
import { type HistoryEntry, renameOf } from "../model/history.js";
import { Masks } from "../model/masks.js";
import { Predicates, scrubCommit } from "../model/scrub.js";

/** The entries as they may be stored: without the literals that could be masked or erased values. */
export async function scrubHistory(
  database: Queryable,
  table: ArchivedTable,
  entries: HistoryEntry[],
): Promise<HistoryEntry[]> {
  const { columns, identifiers } = await erasuresOf(database, table);
  const secrets = { ...table.settings.mask, ...Object.fromEntries(columns.map((path) => [path, "redact" as const])) };
  if (Object.keys(secrets).length + identifiers.length === 0) return entries;

  const newRenames = entries.flatMap((entry) => {
    const [from, to] = renameOf(entry) ?? [];
    return from === undefined || to === undefined ? [] : { version: entry.version, from, to };
  });
  const predicates = new Predicates([table.description.schema]);
  const scrubber = predicates.scrubberFor(new Masks(secrets, [...(await renamesOf(database, table)), ...newRenames]));
  // An erased subject's values are no longer known, so any literal could be one of them.
  if (identifiers.length > 0) scrubber.expression = (text) => predicates.withoutLiterals(text);
  return entries.map((entry) => scrubCommit(entry, scrubber));
}
