// Enrolling a table: storing its settings in the archive, once they have been vetted.
import { isDeepStrictEqual } from "node:util";
import { recordCoverage, recordForgotten } from "../archive/recording/coverage.js";
import { saveTable, withHeldMasks } from "../archive/recording/enrolment.js";
import { type ArchivedTable, findTable } from "../archive/recording/tables.js";
import { ForgottenError, needsAPerson, toAuditError } from "../model/errors.js";
import { withOwnRules } from "../model/rules.js";
import { locationKey, type TableSettings } from "../model/settings.js";
import { type CaptureContext, withTimeout } from "./context.js";
import { checkMaskKey } from "./mask-key.js";
import { POLL_TIMEOUT_SECONDS } from "./poll.js";
import { vet } from "./vet.js";
import { weakMasks } from "./weak-masks.js";

/**
 * Enrols a table, or brings its settings up to date. With settings that it already has, the source is not asked.
 * With `isCovered`, the table is not recorded as watched a second time. It may have left the config since the first,
 * and a new record would undo that.
 */
export async function enrol(
  context: CaptureContext,
  given: TableSettings,
  parent: AbortSignal,
  isCovered = false,
): Promise<ArchivedTable> {
  const settings = withOwnRules(given);
  const { database } = context;
  const known = await findTable(database, settings.name);
  try {
    if (known?.isForgotten) throw new ForgottenError(known.name);
    if (
      known?.twinOf &&
      isDeepStrictEqual(known.settings, JSON.parse(JSON.stringify(withHeldMasks(settings, [known]))))
    ) {
      checkMaskKey(known.settings, context.maskKey, known.maskKeyCheck);
      if (!isCovered) await recordCoverage(database, known.settings, "watched", null);
      return known;
    }
    const { description, maskKeyCheck } = await vet(context, settings, known, parent);
    const warnings = weakMasks(settings, description.schema, context.maskKey);
    for (const message of [...warnings, ...(known ? changesOf(known.settings, settings) : [])]) {
      context.telemetry.log("warn", message, { table: settings.name });
    }
    // The next poll needs the id of the table that was archived, to tell whether another has taken its place.
    const tableId = known?.description.tableId ?? description.tableId;
    const managedId = !known || known.description.tableId === description.tableId ? description.managedId : undefined;
    return await withTimeout(parent, POLL_TIMEOUT_SECONDS, (signal) =>
      saveTable(database, settings, { ...description, tableId, managedId }, maskKeyCheck, signal),
    );
  } catch (thrown) {
    const error = toAuditError(thrown);
    if (error instanceof ForgottenError) {
      await recordForgotten(database, known?.settings ?? settings);
      throw error;
    }
    // A path that does not exist is probably a typing error in `sync`, and would be listed as refused for ever. The
    // service does record one, in `pollTable`, because it ends that record when the path leaves the config.
    if (!known && needsAPerson(error.kind) && error.kind !== "not_found")
      await recordCoverage(database, settings, "refused", error.message);
    throw error;
  }
}

/** Warnings for a new location, key or retention, or a lost rule, since a typing error there changes what is archived from now on. */
function changesOf(old: TableSettings, settings: TableSettings): string[] {
  const changes: string[] = [];
  if (locationKey(old) !== locationKey(settings)) {
    changes.push(`It is now read from ${settings.location}, and no longer from ${old.location}.`);
  }
  const [was, is] = [old, settings].map(({ key }) => key?.join(", ").toLowerCase() ?? "the declared one, if any");
  if (was !== is) changes.push(`Its key changes from (${was}) to (${is}), for the versions still to be captured.`);
  const gone = old.rules?.filter(({ name }) => !settings.rules?.some((rule) => rule.name === name)) ?? [];
  if (gone.length > 0) changes.push(`These rules no longer apply to it: ${gone.map(({ name }) => name).join(", ")}.`);
  if (old.retain !== settings.retain)
    changes.push(
      `Its changes are now kept for ${settings.retain ?? "ever"}, and no longer for ${old.retain ?? "ever"}.`,
    );
  return changes;
}
