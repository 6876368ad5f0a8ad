// Changes after which values that were kept out of the archive may be stored. Refusing them would lose versions.
import { erasuresOf } from "../archive/erasure/erasures.js";
import { type ArchivedTable, maskedAt, renamesOf } from "../archive/recording/tables.js";
import { columnPaths, Masks } from "../model/masks.js";
import type { Schema } from "../model/schema.js";
import type { TableSettings } from "../model/settings.js";
import type { CaptureContext } from "./context.js";

const SHORTEST_SAFE_KEY = 16;

/** For a table's new settings: masks that it had, or that the same location has under another name. */
export async function warnOfLiftedMasks(
  { database, telemetry }: CaptureContext,
  settings: TableSettings,
): Promise<void> {
  const masks = new Masks(settings.mask, []);
  for (const { name, mask } of await maskedAt(database, settings)) {
    const lifted = Object.keys(mask).filter((column) => masks.kindOf([column]) === null);
    if (lifted.length === 0) continue;
    const message = `${name} is archived with masks on ${lifted.join(", ")}, and these settings lack them, so those values will be stored. If that is a mistake, put the masks back and run "delta-audit erase --column".`;
    telemetry.log("warn", message, { table: settings.name });
  }
}

/** Masks that protect less than they seem to. */
export function weakMasks({ mask }: TableSettings, schema: Schema, maskKey: string | undefined): string[] {
  const paths = columnPaths(schema).map((path) => path.split("."));
  const idle = Object.keys(mask).filter((name) => {
    const pattern = new Masks({ [name]: "redact" }, []);
    return name.includes("*") && paths.every((path) => pattern.kindOf(path) === null);
  });
  const warnings = idle.map(
    (name) => `The mask "${name}" matches none of the table's columns yet. Check its spelling.`,
  );
  if (Object.values(mask).includes("hash") && maskKey !== undefined && maskKey.length < SHORTEST_SAFE_KEY) {
    warnings.push(
      'DELTA_AUDIT_MASK_KEY is short enough to guess, which would undo its hashes. Make one with "openssl rand -hex 32", before any table is archived with it.',
    );
  }
  return warnings;
}

/** For a table's new schema. Without column mapping, a rename looks like one column dropped and another added. */
export async function warnOfLostColumns(
  { database, telemetry }: CaptureContext,
  table: ArchivedTable,
  schema: Schema,
): Promise<void> {
  const { columns, identifiers } = await erasuresOf(database, table);
  const guarded = [...Object.keys(table.settings.mask), ...columns, ...identifiers.map(({ name }) => name)];
  if (guarded.length === 0) return;
  const masks = new Masks(
    Object.fromEntries(guarded.map((name) => [name, "redact"])),
    await renamesOf(database, table),
  );
  const absent = masks.unknownNames([table.description.schema]);
  const lost = masks.unknownNames([schema]).filter((name) => !absent.includes(name));
  if (lost.length === 0) return;
  const message = `The table no longer has ${lost.join(", ")}, which a mask or an erasure names. If those values moved to another column, they are stored as they are: mask that column, and run "delta-audit erase --column" on it.`;
  telemetry.log("warn", message, { table: table.name });
}
