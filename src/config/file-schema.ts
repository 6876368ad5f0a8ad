// The config file's shape. config/config.schema.json is generated from it by `npm run config:schema`.
import { z } from "zod";
import { parseDuration, parseSize } from "../model/units.js";
import { conditions, receiver, rule } from "./rules-schema.js";
import { count, cron, duration, list, measured, retention, text, timeZone } from "./values.js";
import { oidc, web } from "./web-schema.js";

const MIB = 2 ** 20;

const warehouse = z.strictObject({
  host: text.optional().describe("The workspace's host. Default: DATABRICKS_HOST."),
  httpPath: text.optional().describe("The warehouse's HTTP path. Default: DATABRICKS_HTTP_PATH."),
  profile: text.optional().describe("A profile in ~/.databrickscfg."),
  concurrency: count(100)
    .optional()
    .describe("Captures that the whole service, and statements that one process, runs on it at a time. Default: 4."),
  schedule: cron
    .optional()
    .describe(
      "When its tables are polled by default, and at most how often those that auto sends to it. Default: hourly.",
    ),
  statementTimeout: duration.optional().describe("Default: 1h."),
});

const perTable = {
  key: list.optional().describe("The columns that identify a row. Default: the declared primary key."),
  schedule: cron
    .optional()
    .describe("When to poll, in UTC. Default: every minute from storage, hourly through a warehouse."),
  maxLag: measured(parseDuration, "15m or 2h", 365 * 86_400, "365d")
    .optional()
    .describe("The lag alert's threshold. Default: 2h."),
  mask: z
    .record(z.string().min(1), z.enum(["hash", "redact", "ignore", "none"]))
    .optional()
    .describe("By column, dotted path or pattern."),
  maskTags: z
    .record(
      z.string().regex(/^\s*[^=\s]/, "must be a tag's name, or name=value"),
      z.enum(["hash", "redact", "ignore", "none"]),
    )
    .optional()
    .describe("Masks by Unity Catalog column tag, as name or name=value, with * for any text."),
  start: z
    .union(
      [
        z.enum(["earliest", "latest"]),
        z.int().min(0),
        z
          .string()
          .regex(/^\d{1,15}$/)
          .transform(Number),
      ],
      "must be earliest, latest or a version",
    )
    .optional()
    .describe("The first version to archive, when the table is enrolled. Default: earliest."),
  capture: z
    .enum(["all", "mutations", "commits"])
    .optional()
    .describe("mutations only counts inserts; commits keeps who and when alone."),
  snapshot: z
    .enum(["auto", "always", "never"])
    .optional()
    .describe("Whether to take a baseline that is owed. Default: auto."),
  snapshotMaxRows: count(2_000_000_000)
    .optional()
    .describe("The largest baseline that auto takes. Default: 10,000,000."),
  maxCommitRows: count(2_000_000_000).optional().describe("The most changes in one version. Default: 500,000,000."),
  maxRowBytes: measured(parseSize, "64MB", 128 * MIB, "128MB")
    .optional()
    .describe("The largest row, as JSON. Default: 64MB."),
  maxNesting: count(100).optional().describe("The deepest nesting of a column's type. Default: 32."),
  captureTimeout: duration.optional().describe("The longest that one capture may run. Default: 12h."),
  exclude: list.optional().describe("Names or patterns that a pattern leaves out."),
  allowPaths: list
    .optional()
    .describe("Prefixes outside the table where its log may point, as a shallow clone's does."),
  via: z.enum(["warehouse", "storage", "auto"]).optional().describe("How a catalog table is read. Default: warehouse."),
  acceptFilters: z
    .boolean()
    .optional()
    .describe("Archive a table that has a row filter or column mask, as it is shown."),
  writerTimeZone: timeZone.optional().describe("The zone of timestamp partition values that name none. Default: UTC."),
  retain: retention
    .optional()
    .describe("How long changes are kept from their commit, such as 7y, 18mo or 90d. Default: forever."),
  automation: list.optional().describe("The writers that are programs: user names or ids, in any case, with *."),
  noise: list.optional().describe("Columns in which rules and --net look past what automation does."),
  warehouse: warehouse.optional(),
};

const tableEntry = z
  .strictObject({
    table: text.optional().describe("catalog.schema.table, a pattern such as main.finance.*, or delta.`/path`."),
    path: text.optional().describe("A table's folder or URL, or a pattern such as s3://lake/silver/*."),
    name: text.optional().describe("Its name in the archive. Default: the table's name, or the path's last part."),
    movedFrom: text.optional().describe("Where the table was when it was enrolled, if it has moved."),
    ...perTable,
  })
  .refine(
    (entry) => (entry.table === undefined) !== (entry.path === undefined),
    'needs exactly one of "table" and "path"',
  );

/** A heading with nothing under it is null in YAML. */
function section<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodOptional<z.ZodNullable<z.ZodObject<Shape, z.core.$strict>>> {
  return z.strictObject(shape).nullish();
}

export const configFile = z.strictObject({
  $schema: z.string().optional(),
  defaults: section(perTable).describe("Any per-table setting, for every table."),
  tables: z
    .array(tableEntry, 'must be a list, with "- " before each entry')
    .min(1, "must list at least one table")
    .max(100_000),
  rules: z
    .array(rule, 'must be a list, with "- " before each rule')
    .max(1000, "must have at most 1,000 rules")
    .nullish()
    .describe("What makes a version a finding, which someone has to review."),
  notify: z
    .array(receiver, 'must be a list, with "- " before each receiver')
    .max(100, "must have at most 100 receivers")
    .nullish()
    .describe("Who is told of findings."),
  web: web.nullish().describe("The console."),
  service: section({
    concurrency: count(64).optional().describe("Captures that one worker runs at a time. Default: 2."),
    pollConcurrency: count(256).optional().describe("Polls that one scheduler runs at a time. Default: 8."),
    shutdownTimeout: duration.optional().describe("How long running captures may finish after SIGTERM. Default: 25s."),
    jobLock: duration
      .optional()
      .describe("How long a job stays with a worker that has stopped answering. Default: 30s."),
    reconcileInterval: duration
      .optional()
      .describe("How often pending versions with no job are enqueued. Default: 5s."),
    expiryInterval: duration.optional().describe("The least time between two expiries of one table. Default: 1d."),
    queuePrefix: z
      .string()
      .regex(/^[\w{}.-]{1,100}$/, "must be letters, digits, dots, dashes or braces")
      .optional()
      .describe("Starts every Redis key. Default: delta-audit."),
  }),
  verify: section({
    schedule: cron.optional().describe("When the service verifies the archive, in UTC. Default: daily at 03:00."),
    receipts: text.optional().describe("A folder or bucket URL that each run writes a signed receipt to."),
  }),
});

export type ConfigFile = z.output<typeof configFile>;
export type TableEntry = z.output<typeof tableEntry>;
export type TableDefaults = NonNullable<ConfigFile["defaults"]>;

/** The keys that may stand at this place in the file. */
export function keysAt(path: PropertyKey[]): string[] {
  const last = path.at(-1);
  if (last === undefined) return Object.keys(configFile.shape);
  if (path[0] === "rules") return Object.keys((last === "when" ? conditions : rule).shape);
  if (path[0] === "web") return Object.keys((last === "oidc" ? oidc : web).shape);
  if (path[0] === "notify") return Object.keys(receiver.shape);
  if (last === "warehouse") return Object.keys(warehouse.shape);
  if (last === "defaults" || last === "service" || last === "verify")
    return Object.keys(configFile.shape[last].unwrap().unwrap().shape);
  return Object.keys(tableEntry.shape);
}

export function jsonSchema(): object {
  return { title: "delta-audit configuration", ...z.toJSONSchema(configFile, { io: "input", target: "draft-7" }) };
}
