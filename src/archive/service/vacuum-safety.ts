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

export async function atRisk(database: Queryable, table: ArchivedTable): Promise<AtRisk> {
  const [risk] = (await database.query(
    `SELECT pending, baseline_owed AS "baselineOwed", last_error AS "lastError",
       (SELECT coalesce(jsonb_agg(version ORDER BY version), '[]') FROM archive.commits c
        WHERE (table_id, generation) = ($1, t.generation) AND status = 'gap' AND gap_reason = 'retention'
          AND NOT EXISTS (SELECT FROM archive.waivers WHERE commit_id = c.id)) AS rescuable
     FROM audit.tables t WHERE name = $2`,
    [table.id, table.name],
  )) as [AtRisk];
  return risk;
}

/** Gives up the rescue of those of these commits that are `retention` gaps, and returns how many they are. */
export async function waiveRescue(database: Queryable, commitIds: number[], reason: string): Promise<number> {
  const waived = await database.query(
    `INSERT INTO archive.waivers (commit_id, reason)
     SELECT id, $2 FROM archive.commits WHERE id = ANY ($1::bigint[]) AND gap_reason = 'retention'
     ON CONFLICT DO NOTHING RETURNING 1`,
    [commitIds, reason],
  );
  return waived.length;
}
