import type { MaskKind } from "../../model/settings.js";
import type { Queryable } from "../database/database.js";
import type { ArchivedTable } from "./tables.js";

/** The masks that the table had when the rows of a version were last stored, as its ledger tells. */
export async function masksStoredWith(
  database: Queryable,
  table: ArchivedTable,
  version: number,
): Promise<Record<string, MaskKind>> {
  const [settings] = await database.query<{ mask: Record<string, MaskKind> }>(
    `SELECT detail -> 'mask' AS mask FROM archive.ledger WHERE table_id = $1 AND kind = 'settings' AND position < (
       SELECT max(position) FROM archive.ledger
       WHERE (table_id, generation, version) = ($1, $2, $3) AND kind IN ('capture', 'baseline'))
     ORDER BY position DESC LIMIT 1`,
    [table.id, table.generation, version],
  );
  return settings?.mask ?? {};
}
