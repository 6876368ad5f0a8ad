// From a service's config, and what its patterns last matched, to the list of what it watches.
import type { Transaction } from "../archive/database/database.js";
import { recordUnwatched, type Unwatched, VANISHED } from "../archive/recording/coverage.js";
import { lockWatches, replaceWatches, type Watch } from "../archive/service/watches.js";
import { resolveEntries } from "../capture/entries.js";
import { matchesPattern } from "../model/patterns.js";
import { isPattern, locationKey, type TableSettings } from "../model/settings.js";
import type { Telemetry } from "../model/telemetry.js";
import { nextTimes } from "./cron.js";

export const LEFT_THE_CONFIG = "It is no longer in the config.";

export async function refreshWatches(transaction: Transaction, service: string, telemetry: Telemetry): Promise<void> {
  const { config, watches: stored } = await lockWatches(transaction, service);
  const patterns = config.tables.filter(isPattern);
  const matches = new Map(stored.filter(({ kind }) => kind === "pattern").map((watch) => [watch.name, watch.matches]));
  const { tables, skipped, failures } = resolveEntries(config.tables, ({ location }) => matches.get(location) ?? null);

  const watches: Watch[] = [
    ...tables.map((settings) => ({ kind: "table" as const, name: settings.name, settings })),
    ...patterns.map((settings) => ({ kind: "pattern" as const, name: settings.location, settings })),
    ...failures.map(({ settings, error }) => ({
      kind: "conflict" as const,
      name: settings.location,
      settings,
      error: error.message,
    })),
    ...(config.verify ? [{ kind: "verify" as const, name: service, settings: config.verify }] : []),
  ];
  const unwatched = new Map<string, Unwatched>(
    skipped.map(({ settings: { name, location }, reason }) => [
      name.toLowerCase(),
      { name, location, state: "skipped", reason, wasOurs: false },
    ]),
  );
  const names = new Set(tables.map(({ name }) => name.toLowerCase()));
  const locations = new Set(tables.map(locationKey));
  for (const watch of stored) {
    if (watch.kind !== "table" || names.has(watch.name.toLowerCase())) continue;
    const { name, settings } = watch;
    const exclusion = unwatched.get(name.toLowerCase());
    const covering = exclusion || locations.has(locationKey(settings)) ? [] : patterns.filter(covers(settings));
    // A table that has vanished with versions pending stays, so that its failing polls raise the alarm.
    if (covering.some(({ location }) => watch.hasPending || !matches.get(location))) {
      watches.push({ kind: "table", name, settings });
      continue;
    }
    const reason = exclusion?.reason ?? (covering.length > 0 ? VANISHED : LEFT_THE_CONFIG);
    const state = exclusion?.state ?? "removed";
    unwatched.set(name.toLowerCase(), { name, location: settings.location, state, reason, wasOurs: true });
    telemetry.log("warn", `The table is no longer watched, and its archive stays. ${reason}`, { table: name });
  }

  const now = new Date();
  const dueAt = ({ kind, settings }: Watch): Date => (kind === "verify" && nextTimes(settings.schedule, 1)[0]) || now;
  const distinct = new Map(watches.map((watch) => [`${watch.kind} ${watch.name}`, { ...watch, dueAt: dueAt(watch) }]));
  await replaceWatches(transaction, service, [...distinct.values()]);
  await recordUnwatched(transaction, [...unwatched.values()]);
}

function covers(table: TableSettings): (pattern: TableSettings) => boolean {
  return (pattern) => matchesPattern(locationKey(pattern), locationKey(table));
}
