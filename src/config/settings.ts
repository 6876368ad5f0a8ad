// From what the user wrote to settings with every default filled in.
import { homedir } from "node:os";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { AuditError } from "../model/errors.js";
import { strictest } from "../model/masks.js";
import { type Receiver, type Rule, SEVERITIES } from "../model/rules.js";
import { isPattern, type Settings, type TableSettings, warehouseSchedule } from "../model/settings.js";
import { allMaskTags } from "../model/tags.js";
import type { ConfigFile, TableDefaults, TableEntry } from "./file-schema.js";

const HOUR = 3600;
const LONGEST_NAME = 512;

/** What every table of a config is given. */
export type Defaults = TableDefaults & Pick<TableSettings, "rules" | "notify">;

/** Relative paths start at `folder`. */
export function tableSettings(entry: TableEntry, defaults: Defaults, folder: string): TableSettings {
  const given = { ...defaults, ...entry };
  const locatedBy = entry.path === undefined ? "table" : "path";
  const locate = (text: string): string =>
    locatedBy === "path" ? locatePath(text, folder) : text.replace(/\s*;$/, "");
  const location = locate(entry.path ?? entry.table ?? "");
  const via = locatedBy === "path" ? "storage" : (given.via ?? "warehouse");
  const { statementTimeout, ...warehouse } = { ...defaults.warehouse, ...entry.warehouse };
  const name = entry.name ?? defaultName(locatedBy, location);
  if (entry.name !== undefined && isPattern({ location })) {
    throw new AuditError("usage", 'A pattern matches many tables, so it can\'t have a "name". Remove the name.');
  }
  if (!name || name.length > LONGEST_NAME || /\p{Cc}/u.test(name)) {
    throw new AuditError(
      "usage",
      `A table needs a name of 1 to ${LONGEST_NAME} characters, with no control character. Set "name".`,
    );
  }
  return {
    name,
    locatedBy,
    location,
    ...(entry.movedFrom === undefined ? {} : { movedFrom: locate(entry.movedFrom) }),
    via,
    exclude: given.exclude ?? [],
    key: given.key
      ? given.key.filter((column, at, all) => all.findIndex((c) => c.toLowerCase() === column.toLowerCase()) === at)
      : null,
    schedule: given.schedule ?? (via === "storage" ? "* * * * *" : warehouseSchedule(warehouse)),
    maxLagSeconds: given.maxLag ?? 2 * HOUR,
    // A table's own masks add to the defaults: replacing them would unmask columns unnoticed.
    mask: strictest(defaults.mask, entry.mask),
    ...allMaskTags(defaults.maskTags, entry.maskTags),
    start: given.start ?? "earliest",
    capture: given.capture ?? "all",
    snapshot: given.snapshot ?? "auto",
    snapshotMaxRows: given.snapshotMaxRows ?? 10_000_000,
    maxCommitRows: given.maxCommitRows ?? 500_000_000,
    maxRowBytes: given.maxRowBytes ?? 64 * 2 ** 20,
    maxNesting: given.maxNesting ?? 32,
    captureTimeoutSeconds: given.captureTimeout ?? 12 * HOUR,
    allowPaths: (given.allowPaths ?? []).map((path) => locatePath(path, folder)),
    acceptFilters: given.acceptFilters ?? false,
    ...(given.writerTimeZone === undefined ? {} : { writerTimeZone: given.writerTimeZone }),
    ...(given.retain === undefined || given.retain === "forever" ? {} : { retain: given.retain }),
    ...(given.automation?.length ? { automation: given.automation } : {}),
    ...(given.noise?.length ? { noise: given.noise } : {}),
    ...(defaults.rules && { rules: defaults.rules, notify: defaults.notify }),
    warehouse: { concurrency: 4, ...warehouse, statementTimeoutSeconds: statementTimeout ?? HOUR },
  };
}

export function ruleSettings(rule: Rule, folder: string): Rule {
  const tables = rule.tables?.map((table) => (/^[^`]*\//.test(table) ? locatePath(table, folder) : table));
  return { ...rule, ...(tables && { tables }) };
}

export function withRules(defaults: TableDefaults, rules: Rule[], receivers: Receiver[]): Defaults {
  const told = receivers.map(
    ({ urlFrom, severity }) => [urlFrom, SEVERITIES.slice(SEVERITIES.indexOf(severity))] as const,
  );
  return rules.length === 0 ? defaults : { ...defaults, rules, notify: Object.fromEntries(told) };
}

export function serviceSettings(
  { service, verify }: Pick<ConfigFile, "service" | "verify">,
  folder: string,
): Pick<Settings, "service" | "verify"> {
  return {
    service: {
      concurrency: service?.concurrency ?? 2,
      pollConcurrency: service?.pollConcurrency ?? 8,
      shutdownTimeoutSeconds: service?.shutdownTimeout ?? 25,
      jobLockSeconds: service?.jobLock ?? 30,
      reconcileIntervalSeconds: service?.reconcileInterval ?? 5,
      expiryIntervalSeconds: service?.expiryInterval ?? 24 * HOUR,
      queuePrefix: service?.queuePrefix ?? "delta-audit",
    },
    verify:
      verify === undefined
        ? null
        : {
            schedule: verify?.schedule ?? "0 3 * * *",
            receipts: verify?.receipts && locatePath(verify.receipts, folder),
          },
  };
}

/** An absolute path or a URL, as people paste them: with `~`, a trailing slash, or `_delta_log` at the end. */
function locatePath(text: string, folder: string): string {
  const path = text.replace(/(?<=.)\/+$/, "").replace(/(?<=.)\/_delta_log$/, "");
  if (/^file:/i.test(path)) {
    try {
      return resolve(fileURLToPath(path));
    } catch {
      throw new AuditError("usage", `${path} is no file URL. Write file:///absolute/path, or just the path.`);
    }
  }
  if (!/^[a-z][a-z0-9+.-]+:\//i.test(path)) return resolve(folder, path.replace(/^~(?=\/|$)/, homedir()));
  if (/^[^/]*\/\/[^/]*:[^/]*@|[?&](sig|x-amz-\w+|x-goog-\w+)=/i.test(path)) {
    throw new AuditError(
      "usage",
      "A location must not hold credentials, since it is stored and shown. Put them in the environment.",
    );
  }
  return path.replace(/^[^:]+/, (scheme) => scheme.toLowerCase());
}

function defaultName(locatedBy: "path" | "table", location: string): string {
  const path = locatedBy === "path" ? location : /^`?delta`?\.`(.*?)\/*`$/is.exec(location)?.[1];
  if (path !== undefined) return path.slice(path.lastIndexOf("/") + 1);
  return location.replace(/`((?:[^`]|``)*)`/g, (_, part: string) => part.replaceAll("``", "`"));
}
