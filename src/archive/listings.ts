// The queries behind the listing commands. They use only the `audit` schema, so they work for a reader's role.
import { AuditError } from "../model/errors.js";
import type { Schema } from "../model/schema.js";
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
  columns?: string[];
}

export interface Uncertainty {
  generation: number;
  first: number;
  last: number;
  /** `pending`, or a gap's reason. */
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

/** The runs of versions in the filter's range whose changes the archive does not have. */
export async function uncertainties(
  database: Queryable,
  table: ListedTable,
  { generation, from, to }: ListingFilter,
): Promise<Uncertainty[]> {
  const where = await conditions(database, table, { generation, from, to });
  return database.query<Uncertainty>(
    `SELECT generation, min(version) AS first, max(version) AS last, why FROM (
       SELECT generation, version, coalesce(gap_reason, status) AS why,
         version - row_number() OVER (PARTITION BY generation, gap_reason ORDER BY version) AS run
       FROM audit.commits WHERE status <> 'captured' AND ${where.ofCommits.join(" AND ")}) versions
     GROUP BY generation, why, run ORDER BY 1, 2`,
    where.parameters,
  );
}

/** Every column name that the table has had, the latest schema's first. jsonb keeps no order of its own. */
export async function columnNames(database: Queryable, table: ListedTable): Promise<string[]> {
  const schemas = await database.query<{ schema: Schema }>(
    "SELECT schema FROM audit.commits WHERE table_name = $1 AND schema IS NOT NULL GROUP BY schema ORDER BY max(ARRAY[generation, version]) DESC",
    [table.name],
  );
  return [...new Set(schemas.flatMap(({ schema }) => schema.fields.map(({ name }) => name)))];
}

async function conditions(
  database: Queryable,
  table: ListedTable,
  filter: ListingFilter,
): Promise<{ ofCommits: string[]; ofChanges: string[]; parameters: unknown[] }> {
  const parameters: unknown[] = [];
  const bind = (value: unknown): string => `$${parameters.push(value)}`;
  const ofCommits = [`table_name = ${bind(table.name)}`];
  const ofChanges: string[] = [];
  const namesAVersion = typeof filter.from === "number" || typeof filter.to === "number";
  const generation = filter.generation ?? (namesAVersion ? table.generation : undefined);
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
  if (filter.columns) ofChanges.push(`changed_columns && ${bind(filter.columns)}::text[]`);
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
