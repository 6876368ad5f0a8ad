// The queries behind the listing commands. They use only the `audit` schema, so they work for a reader's role.
import { AuditError } from "../model/errors.js";
import type { ColumnRun } from "./columns.js";
import type { Queryable } from "./database.js";

export interface Query {
  sql: string;
  parameters: unknown[];
}

export interface ListedTable {
  name: string;
  generation: number;
}

export interface ListingFilter {
  generation?: number;
  /** A version or an instant, inclusive. */
  from?: number | string;
  to?: number | string;
  user?: string;
  ops?: string[];
  /** The runs of the columns that an update must have changed one of. */
  columns?: ColumnRun[];
}

export interface Uncertainty {
  generation: number;
  first: number;
  last: number;
  /** A gap's reason, `pending`, `not_stored` or `before_archive`. */
  why: string;
}

export async function listedTable(database: Queryable, name: string): Promise<ListedTable> {
  const [table] = await database.query<ListedTable>(
    "SELECT name, generation FROM audit.tables WHERE lower(name) = lower($1)",
    [name],
  );
  if (table) return table;
  const names = (await tableNames(database)).slice(0, 20);
  throw new AuditError(
    "not_found",
    `The archive has no table named "${name}". ${names.length > 0 ? `Its tables include: ${names.join(", ")}.` : 'It has none yet that you may read: add one with "delta-audit sync".'}`,
  );
}

export async function tableNames(database: Queryable): Promise<string[]> {
  return (await database.query<{ name: string }>("SELECT name FROM audit.tables ORDER BY name")).map(
    ({ name }) => name,
  );
}

export function statusQuery(names: string[]): Query {
  const sql = "SELECT * FROM audit.tables WHERE cardinality($1::text[]) = 0 OR name = ANY ($1::text[]) ORDER BY name";
  return { sql, parameters: [names] };
}

export async function commitsQuery(database: Queryable, table: ListedTable, filter: ListingFilter): Promise<Query> {
  const where = await conditions(database, table, filter);
  const rows =
    where.ofChanges.length > 0 &&
    `(generation, version) IN (SELECT generation, version FROM audit.changes WHERE ${[...where.ofCommits, ...where.ofChanges].join(" AND ")})`;
  const sql = `SELECT * FROM audit.commits WHERE ${[...where.ofCommits, rows || "true"].join(" AND ")} ORDER BY generation, version`;
  return { sql, parameters: where.parameters };
}

export async function changesQuery(database: Queryable, table: ListedTable, filter: ListingFilter): Promise<Query> {
  const where = await conditions(database, table, filter);
  const sql = `SELECT * FROM audit.changes WHERE ${[...where.ofCommits, ...where.ofChanges].join(" AND ")} ORDER BY generation, version, seq`;
  return { sql, parameters: where.parameters };
}

export async function historyQuery(
  database: Queryable,
  table: ListedTable,
  filter: ListingFilter,
  key: { values: string; digests: string },
): Promise<Query> {
  const { ofCommits, ofChanges, parameters } = await conditions(database, table, filter);
  const [values, digests] = [parameters.push(key.values), parameters.push(key.digests)];
  const sql = `SELECT * FROM audit.row_history($1, $${values}::text::jsonb, $${digests}::text::jsonb)
    WHERE ${[...ofCommits, ...ofChanges].join(" AND ")} ORDER BY generation, version, seq`;
  return { sql, parameters };
}

/** The runs of versions in the filter's range whose changes the archive does not have. */
export async function uncertainties(
  database: Queryable,
  table: ListedTable,
  { generation, from, to }: ListingFilter,
): Promise<Uncertainty[]> {
  const where = await conditions(database, table, { generation, from, to });
  const [first, only] = [typeof from === "number" ? from : 0, generationOf(table, { generation, from, to })];
  // Versions from before the archive have no times, so a period that takes in its first version may hold them too.
  return database.query<Uncertainty>(
    `WITH period AS MATERIALIZED (
       SELECT generation, min(version) AS low, max(version) AS high FROM audit.commits
       WHERE ${where.ofCommits.join(" AND ")} GROUP BY generation)
     SELECT generation, CASE WHEN reason = 'before_archive' THEN ${first} ELSE greatest(first_version, low) END AS first,
       least(last_version, high) AS last, reason AS why
     FROM audit.missing($1) LEFT JOIN period USING (generation)
     WHERE CASE WHEN reason <> 'before_archive' THEN first_version <= high AND last_version >= low
       WHEN ${typeof from === "string"} THEN low = last_version + 1
       ELSE ${first} <= last_version AND generation = ${only ?? "generation"} END
     ORDER BY 1, 2`,
    where.parameters,
  );
}

/** How many versions in the range have both deletes and inserts, which may be updates that could not be paired. */
export async function unpairedVersions(
  database: Queryable,
  table: ListedTable,
  filter: ListingFilter,
): Promise<number> {
  const where = await conditions(database, table, { ...filter, ops: undefined, columns: undefined });
  const sql = `SELECT count(*) AS versions FROM audit.commits WHERE inserted > 0 AND deleted > 0 AND ${where.ofCommits.join(" AND ")}`;
  return (await database.query<{ versions: number }>(sql, where.parameters))[0]?.versions ?? 0;
}

/** A version means the current generation's, unless one is given. */
function generationOf(table: ListedTable, { generation, from, to }: ListingFilter): number | undefined {
  return generation ?? (typeof from === "number" || typeof to === "number" ? table.generation : undefined);
}

export async function conditions(
  database: Queryable,
  table: ListedTable,
  filter: ListingFilter,
): Promise<{ ofCommits: string[]; ofChanges: string[]; parameters: unknown[] }> {
  const parameters: unknown[] = [];
  const bind = (value: unknown): string => `$${parameters.push(value)}`;
  const ofCommits = [`table_name = ${bind(table.name)}`];
  const ofChanges: string[] = [];
  const generation = generationOf(table, filter);
  if (generation !== undefined) ofCommits.push(`generation = ${bind(generation)}`);
  if (typeof filter.from === "number") ofCommits.push(`version >= ${bind(filter.from)}`);
  if (typeof filter.to === "number") ofCommits.push(`version <= ${bind(filter.to)}`);
  if (typeof filter.from === "string" || typeof filter.to === "string") {
    const ranges = await versionsInPeriod(database, table, filter);
    ofCommits.push(
      `(${ranges.map((r) => `generation = ${r.generation} AND version BETWEEN ${r.first} AND ${r.last}`).join(" OR ") || "false"})`,
    );
  }
  if (filter.user !== undefined) ofCommits.push(`lower(user_name) = lower(${bind(filter.user)})`);
  if (filter.ops) ofChanges.push(`op = ANY (${bind(filter.ops)}::text[])`);
  if (filter.columns) {
    const runs = filter.columns
      .filter(({ name, isBaseline }) => name !== null && !isBaseline)
      .map(
        ({ generation, first, last, name }) =>
          `generation = ${generation} AND version BETWEEN ${first} AND ${last ?? Number.MAX_SAFE_INTEGER} AND ${bind(name)}::text = ANY (changed_columns)`,
      );
    ofChanges.push(`(${runs.join(" OR ") || "false"})`);
  }
  return { ofCommits, ofChanges, parameters };
}

// Commit times can go backwards, so each counts as the latest so far. A version with no time may lie anywhere between
// its neighbours, so it is taken in where the period could hold it.
function versionsInPeriod(
  database: Queryable,
  table: ListedTable,
  { from, to }: ListingFilter,
): Promise<{ generation: number; first: number; last: number }[]> {
  return database.query(
    `SELECT generation, min(version) AS first, max(version) AS last FROM (
       SELECT generation, version, committed_at,
         max(committed_at) OVER (PARTITION BY generation ORDER BY version) AS earliest,
         min(committed_at) OVER (PARTITION BY generation ORDER BY version DESC) AS latest
       FROM audit.commits WHERE table_name = $1) times
     WHERE (greatest(earliest, CASE WHEN committed_at IS NULL THEN latest END) >= $2::text::timestamptz) IS NOT FALSE
       AND (earliest <= $3::text::timestamptz) IS NOT FALSE
     GROUP BY generation`,
    [table.name, typeof from === "string" ? from : null, typeof to === "string" ? to : null],
  );
}
