// Checks a table's settings against the table, and against what the archive holds of it. It stores nothing.
import { Protection } from "../archive/privacy/protection.js";
import { withHeldMasks } from "../archive/recording/enrolment.js";
import type { ArchivedTable } from "../archive/recording/tables.js";
import { archivedSchemas } from "../archive/recording/archived-schemas.js";
import { findTwins } from "../archive/recording/twins.js";
import { AuditError, ForgottenError } from "../model/errors.js";
import { columnPaths, Masks, type Rename } from "../model/masks.js";
import { fieldIndex, sameName, type Schema } from "../model/schema.js";
import type { TableSettings } from "../model/settings.js";
import type { TableDescription } from "../model/source.js";
import { type CaptureContext, withTimeout } from "./context.js";
import { checkMaskKey } from "./mask-key.js";
import { assertSameTable } from "./moves.js";
import { POLL_TIMEOUT_SECONDS } from "./poll.js";

/** A table whose settings have passed the checks. */
export interface Vetted {
  /** As they were given, plus the masks that the archive already holds for the table. */
  settings: TableSettings;
  description: TableDescription;
  /** The archived tables that are this one, under any name. */
  twins: ArchivedTable[];
  maskKeyCheck: string | null;
}

/** Describes the table, and fails if these settings don't fit it or what the archive holds under its name. */
export async function vet(
  context: CaptureContext,
  given: TableSettings,
  known: ArchivedTable | null,
  parent: AbortSignal,
): Promise<Vetted> {
  const { database } = context;
  checkMaskKey(given, context.maskKey, known?.maskKeyCheck ?? null);
  const description = await withTimeout(parent, POLL_TIMEOUT_SECONDS, async (signal) => {
    if (known) await assertSameTable(context, known, given, signal);
    return (await context.sources.of(given, signal)).describe(given, signal);
  });
  const twins = await findTwins(database, given, description);
  const forgotten = twins.find(({ isForgotten }) => isForgotten);
  if (forgotten) throw new ForgottenError(forgotten.name);
  const settings = withHeldMasks(given, twins);
  const lineage = known && (await Protection.load(database, known, [], true)).lineage;
  const earlier = known ? [known.description.schema, ...(await archivedSchemas(database, known))] : [];
  const checked = twins.flatMap((twin) => Object.keys(twin.settings.mask));
  checkColumns(
    settings,
    [description.schema, ...earlier, ...(lineage?.schemas ?? [])],
    lineage?.renames ?? [],
    checked,
  );
  const maskKeyCheck = checkMaskKey(settings, context.maskKey, known?.maskKeyCheck ?? null);
  return { settings, description, twins, maskKeyCheck };
}

/** The first of `schemas` is the current one. The masks that the archive holds have been `checked` already. */
function checkColumns(settings: TableSettings, schemas: Schema[], renames: Rename[], checked: string[]): void {
  const columns = (names: string[]): string =>
    `Its columns are: ${names.slice(0, 50).join(", ")}${names.length > 50 ? ", …" : ""}.`;
  const masks = new Masks(settings.mask, renames, settings.lifted);
  for (const name of settings.key ?? []) {
    if (!schemas.some((schema) => fieldIndex(schema, name) >= 0) && !renames.some(({ from }) => sameName(from, name))) {
      const names = schemas[0]?.fields.map((field) => field.name) ?? [];
      throw new AuditError("usage", `The key column "${name}" is not in the table. ${columns(names)}`);
    }
    const mask = masks.kindOf([name]);
    if (mask === "redact" || mask === "ignore") {
      throw new AuditError(
        "usage",
        `The key column "${name}" has the mask "${mask}", so it could not identify a row. Use "hash". If the archive holds that mask, "delta-audit unmask" takes it off.`,
      );
    }
  }
  const unknown = masks.unknownNames(schemas).find((name) => !checked.includes(name));
  if (unknown === undefined) return;
  throw new AuditError(
    "usage",
    `The mask "${unknown}" matches no column, so a misspelling could leave values unmasked. For a column that is dropped or yet to come, use a pattern such as "${unknown}*". ${columns(columnPaths(schemas[0] ?? "void"))}`,
  );
}
