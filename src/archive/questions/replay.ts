import type { Schema } from "../../model/schema.js";
import { pagesOf } from "../database/cursor.js";
import type { Transaction } from "../database/database.js";
import type { ArchivedTable } from "../recording/tables.js";

/** The archived schema of the rows at a version. Like `as_of`, it fails where they can't be known. */
export async function schemaAsOf(transaction: Transaction, table: ArchivedTable, version: number): Promise<Schema> {
  const [{ definition }] = (await transaction.query<{ definition: Schema }>(
    `SELECT s.definition FROM archive.tables t, archive.replay_start(t, $2, $3) start, archive.schemas s
     WHERE t.id = $1 AND s.id = start.schema_id`,
    [table.id, table.generation, version],
  )) as [{ definition: Schema }];
  return definition;
}

/** The table's rows at a version, as pages of JSON text. */
export async function* rowsAsOf(
  transaction: Transaction,
  table: Pick<ArchivedTable, "name" | "generation">,
  version: number,
): AsyncGenerator<string[]> {
  const sql = "SELECT * FROM audit.as_of($1::text, $2::bigint, $3::integer)";
  for await (const { rows } of pagesOf(transaction, sql, [table.name, version, table.generation])) {
    yield rows.map(([json]) => json ?? "null");
  }
}
