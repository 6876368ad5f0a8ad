// The changes that an erasure alters, as it leaves them. They are found in one pass, into the temporary table `erasing`.
import type { RawBuilder } from "kysely";
import type { Schema } from "../model/schema.js";
import { pagesOf } from "../archive/database/cursor.js";
import type { Transaction } from "../archive/database/database.js";
import { jsonb, rowsOf } from "../archive/database/expressions.js";
import { sql } from "../archive/database/kysely.js";
import type { Place } from "../archive/recording/source-schemas.js";
import type { ArchivedTable } from "../archive/recording/tables.js";

/** The old rows or the new rows of a batch. */
export interface BatchSide extends Place {
  schema: Schema;
}

export interface StoredBatch extends Place {
  id: number;
  /** `null` where the batch has no such rows. */
  before: BatchSide | null;
  after: BatchSide | null;
}

export interface ErasedChanges {
  op: string;
  count: number;
  first: number;
  last: number;
}

/** The table's batches that have rows, oldest first. Equal schemas are one object. */
export async function storedBatches(transaction: Transaction, table: ArchivedTable): Promise<StoredBatch[]> {
  const from = sql`archive.commits c JOIN archive.batches b ON b.commit_id = c.id WHERE c.table_id = ${table.id} AND b.rows > 0
    AND ARRAY[c.generation, c.version, b.is_baseline::integer] > (SELECT archive.expired_through(${table.id}))`;
  const definitions = await transaction.db
    .selectFrom("archive.schemas")
    .select(["id", "definition"])
    .where("id", "in", sql<number>`(SELECT unnest(ARRAY[before_schema, after_schema]) FROM ${from})`)
    .execute();
  const schemas = new Map(definitions.map(({ id, definition }) => [id, definition]));
  const batches = await rowsOf(
    transaction,
    sql<Place & { id: number; before: number; after: number }>`
    SELECT b.id, c.generation, c.version, CASE WHEN b.deleted + b.updated > 0 THEN before_schema END AS before,
      CASE WHEN b.rows > coalesce(b.deleted, 0) THEN after_schema END AS after
    FROM ${from} ORDER BY c.generation, c.version`,
  );
  return batches.map(({ id, generation, version, before, after }) => {
    const side = (schema: Schema | undefined, at: number): BatchSide | null =>
      schema ? { generation, version: at, schema } : null;
    return {
      id,
      generation,
      version,
      before: side(schemas.get(before), version - 1),
      after: side(schemas.get(after), version),
    };
  });
}

/**
 * Fills `erasing`. Each batch's changes are `x`, with the whole old row as `x.whole`, and `plan.before` and `plan.after`
 * are what `planOf` gave for its two sides. `kept` gives the `key`, `before` and `after` that are left of a change.
 */
export async function findErasing(
  transaction: Transaction,
  batches: StoredBatch[],
  planOf: (side: BatchSide) => unknown,
  { kept, where }: { kept: RawBuilder<unknown>; where: RawBuilder<boolean> },
): Promise<void> {
  const plans = new Map<string, { before: unknown; after: unknown; ids: number[] }>();
  for (const batch of batches) {
    const [before = null, after = null] = [batch.before, batch.after].map((side) => side && planOf(side));
    if (before === null && after === null) continue;
    const key = JSON.stringify([before, after]);
    if (!plans.has(key)) plans.set(key, { before, after, ids: [] });
    plans.get(key)?.ids.push(batch.id);
  }
  await transaction.script(`SET LOCAL jit = off; DROP TABLE IF EXISTS pg_temp.erasing;
    CREATE TEMP TABLE erasing (
      batch_id bigint, period smallint, first_seq integer, seq integer, commit_id bigint, op "char", salt uuid DEFAULT gen_random_uuid(),
      key text, before jsonb, after jsonb, old_before jsonb, old_after jsonb, before_plan jsonb, after_plan jsonb
    ) ON COMMIT DROP`);
  // Each OFFSET 0 is a fence: batches are looked up one by one, and a change's values are worked out once.
  await sql`
     INSERT INTO erasing (batch_id, period, first_seq, seq, commit_id, op, key, before, after, old_before, old_after, before_plan, after_plan)
     SELECT b.id, b.period, x.first_seq, x.seq, b.commit_id, x.op, kept.*, x.whole, x.after, plan.before, plan.after
     FROM jsonb_to_recordset(${jsonb([...plans.values()])}) plan(before jsonb, after jsonb, ids bigint[]), unnest(plan.ids) wanted,
       LATERAL (SELECT * FROM archive.batches WHERE id = wanted OFFSET 0) b,
       LATERAL (
         SELECT *, archive.whole_before(partial, before, after) AS whole
         FROM archive.stored_changes WHERE (batch_id, period) = (b.id, b.period) OFFSET 0) x,
       LATERAL (${kept} OFFSET 0) kept
     WHERE ${where}
  `.execute(transaction.db);
  await transaction.script("ANALYZE erasing");
}

/** By operation, in the order that the versions came. */
export function erasedChanges(transaction: Transaction): Promise<ErasedChanges[]> {
  const order = sql`ORDER BY c.generation, c.version`;
  return rowsOf(
    transaction,
    sql<ErasedChanges>`
     SELECT CASE op WHEN 'i' THEN 'insert' WHEN 'u' THEN 'update' WHEN 'd' THEN 'delete' ELSE 'snapshot' END AS op,
       count(*), (array_agg(c.version ${order}))[1] AS first, (array_agg(c.version ${order}))[count(*)] AS last
     FROM erasing JOIN archive.commits c ON c.id = commit_id GROUP BY erasing.op ORDER BY min(c.id), 1`,
  );
}

/** The ids of the commits whose changes it alters. A baseline's rows are no commit's doing. */
export async function changingCommits(transaction: Transaction): Promise<Set<number>> {
  const commits = await rowsOf(
    transaction,
    sql<{ id: number }>`SELECT DISTINCT commit_id AS id FROM erasing WHERE op <> 's'`,
  );
  return new Set(commits.map(({ id }) => id));
}

/** The strings and numbers that the erasure takes out of rows, each once, in pages. */
export async function* erasedValues(transaction: Transaction): AsyncGenerator<string[]> {
  const leaves = (row: string): RawBuilder<string> =>
    sql`SELECT archive.subject_text(leaf) FROM jsonb_path_query(${sql.raw(row)}, 'strict $.** ? (@.type() == "string" || @.type() == "number")') leaf`;
  const query = sql`SELECT DISTINCT text FROM erasing, LATERAL (
    (${leaves("old_before")} UNION ALL ${leaves("old_after")}) EXCEPT ALL
    (${leaves("CASE WHEN before IS NOT NULL THEN coalesce(after, '{}') || before END")} UNION ALL ${leaves("after")})) taken(text)`;
  for await (const { rows } of pagesOf(transaction, query)) yield rows.map(([text]) => text ?? "");
}
