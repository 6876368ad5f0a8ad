import type { Schema } from "../model/schema.js";
import { pagesOf } from "./database/cursor.js";
import type { Transaction } from "./database/database.js";
import { onlyRow } from "./database/expressions.js";
import { sql } from "./database/kysely.js";
import type { ArchivedTable } from "./recording/tables.js";

/** The archived schema of the rows at a version. Like `as_of`, it fails where they can't be known. */
export async function schemaAsOf(transaction: Transaction, table: ArchivedTable, version: number): Promise<Schema> {
  const { definition } = await onlyRow(
    transaction,
    sql<{ definition: Schema }>`
    SELECT s.definition FROM archive.tables t, archive.replay_start(t, ${table.generation}, ${version}) start, archive.schemas s
    WHERE t.id = ${table.id} AND s.id = start.schema_id`,
  );
  return definition;
}

/** The table's rows at a version, as pages of JSON text. With `orderBy`, they are sorted by those columns, and then whole. */
export async function* rowsAsOf(
  transaction: Transaction,
  table: Pick<ArchivedTable, "name" | "generation">,
  version: number,
  orderBy?: string[],
): AsyncGenerator<string[]> {
  const order = orderBy
    ? sql`ORDER BY ${sql.join([...orderBy.map((name) => sql`r -> ${name}::text`), sql`r`])}`
    : sql``;
  const query = sql`SELECT r FROM audit.as_of(${table.name}::text, ${version}::bigint, ${table.generation}::integer) r ${order}`;
  for await (const { rows } of pagesOf(transaction, query)) {
    yield rows.map(([json]) => json ?? "null");
  }
}

/**
 * The rows that a replay to `version` adds, or with `sign` -1 those that it removes and never added, as pages of JSON text.
 * Unlike `as_of`, it goes on where the archive has missed a change.
 */
export async function* replayedRows(
  transaction: Transaction,
  table: ArchivedTable,
  version: number,
  sign: 1 | -1,
  onOtherSign: () => void = () => undefined,
): AsyncGenerator<string[]> {
  const { id, generation } = table;
  const query = sql`SELECT CASE WHEN copies * ${sign} > 0 THEN value END
    FROM archive.tables t, archive.replay_start(t, ${generation}, ${version}) start,
      archive.carry_runs(${id}, ${generation}, start.baseline_version, ${version}) runs,
      archive.replayed(${id}, ${generation}, start.baseline_version, true, ${version}, runs),
      generate_series(1, abs(copies))
    WHERE t.id = ${id}`;
  for await (const { rows } of pagesOf(transaction, query)) {
    const wanted = rows.flatMap(([json]) => json ?? []);
    if (wanted.length < rows.length) onOtherSign();
    yield wanted;
  }
}
