// What a VACUUM could still take from the archive.
import type { Queryable } from "../database/database.js";
import { anyOf, onlyRow, rowsOf } from "../database/expressions.js";
import { sql } from "../database/kysely.js";
import type { ArchivedTable } from "../recording/tables.js";

export interface AtRisk {
  pending: number;
  baselineOwed: boolean;
  /** Versions that are `retention` gaps, and have not been given up. */
  rescuable: number[];
  lastError: string | null;
}

const WAIVER = sql`SELECT FROM archive.ledger l
  WHERE (l.table_id, l.generation, l.version) = (c.table_id, c.generation, c.version) AND l.kind = 'waiver'`;

export async function atRisk(database: Queryable, table: ArchivedTable): Promise<AtRisk> {
  return onlyRow(
    database,
    sql<AtRisk>`
    SELECT pending, baseline_owed AS "baselineOwed", last_error AS "lastError",
      (SELECT coalesce(jsonb_agg(version ORDER BY version), '[]') FROM archive.commits c
       WHERE (table_id, generation) = (${table.id}, t.generation) AND status = 'gap' AND gap_reason = 'retention'
         AND ARRAY[generation, version, 0] > (SELECT archive.expired_through(${table.id})) AND NOT EXISTS (${WAIVER})) AS rescuable
    FROM audit.tables t WHERE name = ${table.name}`,
  );
}

/** Gives up the rescue of those of these commits that are `retention` gaps, and returns how many they are. */
export async function waiveRescue(database: Queryable, commitIds: number[], reason: string): Promise<number> {
  const waived = await rowsOf(
    database,
    sql`
    SELECT archive.add_noted_entry(table_id, generation, version, 'waiver', '{}', ${reason}) FROM (
      SELECT * FROM archive.commits c WHERE id = ${anyOf(commitIds)} AND gap_reason = 'retention' AND NOT EXISTS (${WAIVER})
      ORDER BY id) unwaived`,
  );
  return waived.length;
}
