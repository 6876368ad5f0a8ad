// The erasures that are in force, as polls and comparisons need them.
import type { Schema } from "../../model/schema.js";
import type { Database, Queryable, Transaction } from "../database/database.js";
import { jsonText } from "../../model/json-text.js";
import type { ArchivedTable } from "../recording/tables.js";

export interface ErasuresInForce {
  /** Paths. */
  columns: string[];
  /** The columns by which subjects were erased, and whether each had a hash mask then. */
  identifiers: { name: string; hashed: boolean }[];
}

export async function erasuresOf(database: Queryable, table: ArchivedTable): Promise<ErasuresInForce> {
  const rows = await database.query<{ name: string; hashed: boolean | null }>(
    "SELECT DISTINCT name, c.hashed FROM archive.erasures e, unnest(e.columns, e.hashed) c(name, hashed) WHERE table_id = $1",
    [table.id],
  );
  return {
    columns: rows.filter(({ hashed }) => hashed === null).map(({ name }) => name),
    identifiers: rows.flatMap(({ name, hashed }) => (hashed === null ? [] : { name, hashed })),
  };
}

/** The erased subjects, with their columns as a version's schema names them. */
export function erasedSubjects(
  database: Queryable,
  table: ArchivedTable,
  version: number,
  schema: Schema,
): Promise<{ names: string[]; salt: string; digests: string[] }[]> {
  return database.query(
    `SELECT names, salt::text, digests FROM (
       SELECT columns, renames_seen, salt, array_agg(digest) AS digests FROM archive.erasures, unnest(subjects) digest
       WHERE table_id = $1 GROUP BY 1, 2, 3) e,
     archive.subject_columns($1, columns, renames_seen, $2, $3, $4::text::jsonb) names WHERE names IS NOT NULL`,
    [table.id, table.generation, version, jsonText(schema)],
  );
}

/** An erasure holds this lock from start to end, so it takes turns with whoever stores commits. */
export async function lockTable(transaction: Transaction, table: ArchivedTable): Promise<void> {
  await transaction.query("SELECT FROM archive.tables WHERE id = $1 FOR NO KEY UPDATE", [table.id]);
}

/** Runs `work` in one transaction, during which nothing of the table is erased. */
export function betweenErasures<T>(
  database: Database,
  table: ArchivedTable,
  signal: AbortSignal,
  work: (database: Database) => Promise<T>,
): Promise<T> {
  return database.transaction(async (transaction) => {
    await lockTable(transaction, table);
    return work({
      isEmbedded: database.isEmbedded,
      query: (sql, parameters) => transaction.query(sql, parameters),
      transaction: (inner) => inner(transaction),
      close: () => Promise.resolve(),
    });
  }, signal);
}
