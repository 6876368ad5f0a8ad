import { matchesPattern } from "./patterns.js";
import type { Receiver, Rule, Severity } from "./rules.js";

export type SourceKind = "storage" | "warehouse";
export type MaskKind = "hash" | "redact" | "ignore" | "none";
export type CaptureMode = "all" | "mutations" | "commits";
export type Start = "earliest" | "latest" | number;

/** What `unmask` took off one column, while the rule itself stays for the others. */
export interface LiftedMask {
  column: string;
  /** A mask's pattern. It is empty where versions that lack the column may be stored, though subjects were erased by it. */
  rule: string;
  kind: MaskKind;
}

/** Which warehouse serves a table. What is absent comes from the environment or `~/.databrickscfg`. */
export interface WarehouseSettings {
  host?: string;
  httpPath?: string;
  profile?: string;
  /** Captures that the whole service, and statements that one process, runs on this warehouse at a time. */
  concurrency: number;
  statementTimeoutSeconds: number;
  schedule?: string;
}

/** When tables are polled through this warehouse. Every poll wakes it, so the default is hourly. */
export function warehouseSchedule({ schedule }: Pick<WarehouseSettings, "schedule">): string {
  return schedule ?? "0 * * * *";
}

/** One table, or one pattern of tables, with every default filled in. It is stored in the archive: no secrets. */
export interface TableSettings {
  name: string;
  /** The config key that gave `location`: a `path` is absolute or a URL, a `table` is a catalog name as typed. */
  locatedBy: "path" | "table";
  location: string;
  /** The location that the archive knows the table by, when it has moved. */
  movedFrom?: string;
  /** How a `table` is read. A `path` is always read from storage. */
  via: SourceKind | "auto";
  /** Names or patterns that a pattern leaves out. */
  exclude: string[];
  /** `null` takes the table's declared primary key, if it has one. */
  key: string[] | null;
  schedule: string;
  maxLagSeconds: number;
  /** By column name, dotted path or pattern. */
  mask: Record<string, MaskKind>;
  /** By a column's tag, as `name` or `name=value`. It is absent where there are none. */
  maskTags?: Record<string, MaskKind>;
  /** Only in the archive's copy: the masks that tags gave when they were last read. They are in `mask` too. */
  tagged?: Record<string, MaskKind>;
  /** Only in the archive's copy: the masks that the latest config left out, and that hold all the same. */
  held?: string[];
  /** Only in the archive's copy. */
  lifted?: LiftedMask[];
  start: Start;
  capture: CaptureMode;
  snapshot: "auto" | "always" | "never";
  snapshotMaxRows: number;
  maxCommitRows: number;
  maxRowBytes: number;
  maxNesting: number;
  captureTimeoutSeconds: number;
  /** Prefixes outside the table's own location where its log may point, as a shallow clone's does. */
  allowPaths: string[];
  /** Archive what the warehouse shows, though a row filter or column mask hides part of the table. */
  acceptFilters: boolean;
  /** Of timestamp partition values that have no zone. Without it they are UTC, unless a commit casts doubt on that. */
  writerTimeZone?: string;
  /** How long changes are kept, as in `7 years`, `18 months` or `90 days`. It is absent for ever. */
  retain?: string;
  /** The writers that are programs: user names or ids, with `*`. Like the next three, it is absent where there are none. */
  automation?: string[];
  /** Columns in which rules and net changes look past what automation does. */
  noise?: string[];
  /** The config's rules. The archive's copy has only those that are for this table. */
  rules?: Rule[];
  /** The severities that each receiver is told of. */
  notify?: Record<string, Severity[]>;
  warehouse: WarehouseSettings;
}

export interface ServiceSettings {
  /** Captures that one worker runs at a time. */
  concurrency: number;
  /** Polls that one scheduler runs at a time. */
  pollConcurrency: number;
  shutdownTimeoutSeconds: number;
  /** How long a job stays with a worker that has stopped answering. */
  jobLockSeconds: number;
  reconcileIntervalSeconds: number;
  /** The least time between two expiries of one table. */
  expiryIntervalSeconds: number;
  /** Starts every Redis key, so that archives can share a Redis. */
  queuePrefix: string;
}

/** The service's scheduled run of `verify`. */
export interface VerifySettings {
  schedule: string;
  /** A folder or bucket URL that each run writes a signed receipt to. */
  receipts?: string;
}

export interface Settings {
  tables: TableSettings[];
  service: ServiceSettings;
  verify: VerifySettings | null;
  rules: Rule[];
  receivers: Receiver[];
  /** Where notifications link to. */
  consoleUrl?: string;
}

export function isPattern(table: Pick<TableSettings, "location">): boolean {
  return table.location.includes("*");
}

type Located = Pick<TableSettings, "locatedBy" | "location">;

/** Equal for two spellings of one location. */
export function locationKey({ locatedBy, location }: Located): string {
  const path = locatedBy === "path" ? location : /^`?delta`?\.`(.*)`$/is.exec(location)?.[1];
  if (path === undefined) return `table:${location.replaceAll("`", "").toLowerCase()}`;
  return `path:${path
    .replace(/^s3[an]:/, "s3:")
    .replace(/^file:(\/\/)?/, "")
    .replace(/\/+$/, "")}`;
}

/** Whether a pattern's location fits a table's. A star stands for any part of one folder's or one schema's name. */
export function covers(pattern: Located, table: Located): boolean {
  const parts = (of: Located): string[] => locationKey(of).split(locationKey(of).startsWith("path:") ? "/" : ".");
  const [wanted, found] = [parts(pattern), parts(table)];
  const fixed = wanted.findIndex((part) => part.includes("*"));
  const fits = (part: string, at: number): boolean =>
    at < fixed ? part === found[at] : matchesPattern(part, found[at] ?? "");
  return fixed >= 0 && wanted.length === found.length && wanted.every(fits);
}

export function wantsBaselines({ snapshot, capture }: Pick<TableSettings, "snapshot" | "capture">): boolean {
  return snapshot !== "never" && capture !== "commits";
}
