// What a VACUUM could still take from the archive.
import type { Queryable } from "../database/database.js";
import type { ArchivedTable } from "../recording/tables.js";

export interface AtRisk {
  pending: number;
  baselineOwed: boolean;
  /** Versions that are `retention` gaps, and have not been given up. */
  rescuable: number[];
  lastError: string | null;
}

const WAIVER = `SELECT FROM archive.ledger l
  WHERE (l.table_id, l.generation, l.version) = (c.table_id, c.generation, c.version) AND l.kind = 'waiver'`;

export async function atRisk(database: Queryable, table: ArchivedTable): Promise<AtRisk> {
  const [risk] = (await database.query(
    `SELECT pending, baseline_owed AS "baselineOwed", last_error AS "lastError",
       (SELECT coalesce(jsonb_agg(version ORDER BY version), '[]') FROM archive.commits c
        WHERE (table_id, generation) = ($1, t.generation) AND status = 'gap' AND gap_reason = 'retention'
          AND NOT EXISTS (${WAIVER})) AS rescuable
     FROM audit.tables t WHERE name = $2`,
    [table.id, table.name],
  )) as [AtRisk];
  return risk;
}

/** Gives up the rescue of those of these commits that are `retention` gaps, and returns how many they are. */
export async function waiveRescue(database: Queryable, commitIds: number[], reason: string): Promise<number> {
  const waived = await database.query(
    `SELECT archive.add_noted_entry(table_id, generation, version, 'waiver', '{}', $2) FROM (
       SELECT * FROM archive.commits c WHERE id = ANY ($1::bigint[]) AND gap_reason = 'retention' AND NOT EXISTS (${WAIVER})
       ORDER BY id) unwaived`,
    [commitIds, reason],
  );
  return waived.length;
}
