// A name that is pointed at another location or source must still mean the same table.
import { lastCommit } from "../archive/recording/commits.js";
import type { ArchivedTable } from "../archive/recording/tables.js";
import { AuditError } from "../model/errors.js";
import { tableIdIn } from "../model/history.js";
import { locationKey, type TableSettings } from "../model/settings.js";
import type { Source } from "../model/source.js";
import type { CaptureContext } from "./context.js";

export async function assertSameTable(
  context: CaptureContext,
  known: ArchivedTable,
  settings: TableSettings,
  signal: AbortSignal,
): Promise<void> {
  const old = known.settings;
  if (locationKey(old) === locationKey(settings)) return;
  const taken = `The name ${known.name} already holds the archive of ${old.location}`;
  const unannounced = new AuditError(
    "usage",
    `${taken}, not of ${settings.location}. Give this table another name; or, if it is the same table in a new place, set movedFrom to the old location in its config.`,
  );
  const { movedFrom } = settings;
  const isAnnounced = movedFrom !== undefined && locationKey({ ...old, location: movedFrom }) === locationKey(old);
  if (!isAnnounced && old.locatedBy === settings.locatedBy) throw unannounced;

  const source = await context.sources.of(settings, signal);
  const last = await lastCommit(context.database, known);
  if ((await source.history(settings, last, "latest", signal)).restarted) {
    throw new AuditError(
      "usage",
      `${taken}, and the history of ${settings.location} does not continue it. Give this table another name.`,
    );
  }
  // Tables that one job writes have histories that look alike from the other source, but not the same id.
  const knownId = known.description.tableId ?? tableIdIn(last);
  if (movedFrom !== undefined || knownId === undefined) return;
  if (((await tableIdOf(source, settings, signal)) ?? knownId) !== knownId) throw unannounced;
}

async function tableIdOf(source: Source, settings: TableSettings, signal: AbortSignal): Promise<string | undefined> {
  const { tableId } = await source.describe(settings, signal);
  return tableId ?? tableIdIn((await source.history(settings, null, "latest", signal)).entries.at(-1));
}
