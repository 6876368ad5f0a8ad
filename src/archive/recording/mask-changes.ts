import type { Queryable } from "../database/database.js";
import type { ArchivedTable } from "./tables.js";

/** Whether the rows of a version were last stored under the masks that the table has now, as its ledger tells. */
export async function hasSameMasksAs(database: Queryable, table: ArchivedTable, version: number): Promise<boolean> {
  const sql = "SELECT WHERE archive.masks_at($1, $2, $3) = archive.masks_at($1, NULL, NULL)";
  return (await database.query(sql, [table.id, table.generation, version])).length > 0;
}
