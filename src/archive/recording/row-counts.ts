// What the archive knows of how many rows a table had.
import type { Schema } from "../../model/schema.js";
import type { Queryable } from "../database/database.js";
import { jsonb, rowsOf, valueOf } from "../database/expressions.js";
import { sql } from "../database/kysely.js";
import { type ArchivedTable, inGeneration } from "./tables.js";

export interface KnownCount {
  version: number;
  rows: number;
  /** `rows`: they are all in the archive. `log`: it may be a sum of statistics. `source`: a warehouse counted them. */
  basis: "rows" | "log" | "source";
}

/** A diff that leaves rows out says nothing of how the table grew. */
const GROWTH = sql`CASE WHEN b.method !~ 'filtered|without-erased' THEN b.inserted - b.deleted END`;
/** A replayed baseline counts nothing anew, and lacks the rows of erased subjects. */
const BATCHES = sql`archive.commits c JOIN archive.batches b ON b.commit_id = c.id AND b.method NOT LIKE 'replay%'`;

/** The counts that other batches give for the versions from `first` - 1 to `last`. A baseline's stands alone. */
export function countsAround(
  database: Queryable,
  table: ArchivedTable,
  first: number,
  last: number,
): Promise<KnownCount[]> {
  return rowsOf(
    database,
    sql<KnownCount>`
    SELECT version, rows, basis FROM (
      SELECT least(c.version, ${last}) AS version,
        CASE WHEN b.is_baseline THEN b.rows WHEN c.version > ${last} THEN b.table_rows - ${GROWTH} ELSE b.table_rows END AS rows,
        CASE WHEN b.is_baseline THEN 'rows' WHEN b.method IN ('files', 'snapshots', 'no_data_change') THEN 'log'
          ELSE 'source' END AS basis,
        rank() OVER (PARTITION BY least(c.version, ${last}) ORDER BY b.is_baseline DESC) AS place
      FROM ${BATCHES}
      WHERE ${inGeneration(table)} AND c.version BETWEEN ${first - 1} AND ${last + 1} AND b.method NOT LIKE '%filtered'
        AND CASE WHEN b.is_baseline THEN c.version <= ${last} ELSE c.version NOT BETWEEN ${first} AND ${last} END) counts
    WHERE place = 1 AND rows IS NOT NULL ORDER BY version`,
  );
}

/** The rows at `version` by the archive's own changes, where these go back unbroken to a baseline or the beginning. */
export async function archivedRows(database: Queryable, table: ArchivedTable, version: number): Promise<number | null> {
  const [found] = await rowsOf(
    database,
    sql<{ rows: number }>`
    WITH start AS (
      SELECT c.version, b.rows FROM ${BATCHES}
      WHERE ${inGeneration(table)} AND c.version <= ${version} AND b.is_baseline AND b.method NOT LIKE '%filtered'
      UNION ALL SELECT -1, 0 ORDER BY 1 DESC LIMIT 1)
    SELECT (start.rows + growth)::bigint AS rows FROM start, LATERAL (
      SELECT coalesce(sum(${GROWTH}), 0) AS growth, count(${GROWTH}) AS versions FROM ${BATCHES}
      WHERE ${inGeneration(table)} AND c.version > start.version AND c.version <= ${version} AND NOT b.is_baseline) since
    WHERE versions = ${version} - start.version`,
  );
  return found?.rows ?? null;
}

/** Whether `version` was archived with other columns than these. */
export async function hasOtherColumns(
  database: Queryable,
  table: ArchivedTable,
  version: number,
  schema: Schema | null,
): Promise<boolean> {
  return valueOf(
    database,
    sql<boolean>`(
    SELECT bool_and((SELECT hash FROM archive.schemas WHERE id = b.after_schema) <> archive.json_hash(${jsonb(schema)}))
    FROM ${BATCHES} WHERE ${inGeneration(table)} AND c.version = ${version}) IS TRUE`,
  );
}
