import type { Queryable } from "../database/database.js";
import type { ArchivedTable } from "./tables.js";

/** Whether the rows of a version were last stored under the masks that the table has now, as its ledger tells. */
export async function hasSameMasksAs(database: Queryable, table: ArchivedTable, version: number): Promise<boolean> {
  const concealing = (settings: string): string =>
    `(SELECT jsonb_object_agg(key, value) FROM jsonb_each(${settings} -> 'mask') WHERE value <> '"none"'),
     jsonb_path_query_array(coalesce(${settings} -> 'lifted', '[]'), '$[*] ? (@.rule != "")')`;
  const [entry] = await database.query<{ isSame: boolean }>(
    `SELECT (${concealing("detail")}) IS NOT DISTINCT FROM (${concealing("t.settings")}) AS "isSame"
     FROM archive.ledger JOIN archive.tables t ON t.id = table_id
     WHERE table_id = $1 AND kind = 'settings' AND position < (
       SELECT max(position) FROM archive.ledger
       WHERE (table_id, generation, version) = ($1, $2, $3) AND kind IN ('capture', 'baseline'))
     ORDER BY position DESC LIMIT 1`,
    [table.id, table.generation, version],
  );
  return entry?.isSame ?? false;
}
