// The state that /metrics shows. Times are in seconds since 1970.
import { retentionOf } from "../../model/interval.js";
import type { Queryable } from "../database/database.js";
import { onlyRow, rowsOf } from "../database/expressions.js";
import { sql } from "../database/kysely.js";

export interface TableGauges {
  table: string;
  lastPoll: number;
  pollDue: number;
  pollFailing: number;
  maxLag: number;
  sourceVersion: number | null;
  archivedVersion: number | null;
  pending: number | null;
  oldestPending: number | null;
  expiry: number | null;
  gaps: number | null;
  lastGap: number | null;
  stuck: number | null;
  baselineOwed: number | null;
  baselineFailing: number;
  /** `null` unless the table is under `via: auto`. */
  fallback: number | null;
}

/** A poll that is this late is overdue, and not merely waiting for its turn. */
const OVERDUE_SECONDS = 120;

/** One row for each table that the service watches, and for each pattern or match that is failing. */
export async function tableGauges(database: Queryable, service: string, stuckKinds: string[]): Promise<TableGauges[]> {
  const { fileRetentionSeconds } = retentionOf({});
  return rowsOf(
    database,
    sql<TableGauges>`
    SELECT coalesce(t.name, w.name) AS "table",
      coalesce(date_part('epoch', coalesce(t.last_polled_at, w.succeeded_at)), 0) AS "lastPoll",
      date_part('epoch', w.due_at) AS "pollDue", (w.error IS NOT NULL)::integer AS "pollFailing",
      (w.settings ->> 'maxLagSeconds')::float8 AS "maxLag", t.source_version AS "sourceVersion",
      (SELECT max(version) FROM archive.commits
       WHERE (table_id, generation) = (t.id, t.generation) AND version < coalesce(p.first, 9223372036854775807)
      ) AS "archivedVersion",
      p.pending, p.stuck, date_part('epoch', p.oldest) AS "oldestPending", g.gaps, date_part('epoch', g.newest) AS "lastGap",
      date_part('epoch', least(p.oldest,
          CASE WHEN w.kind = 'table' AND (w.error IS NOT NULL OR w.due_at < now() - make_interval(secs => ${OVERDUE_SECONDS}))
            THEN coalesce(t.last_polled_at, w.due_at) END))
        + coalesce(least((description ->> 'fileRetentionSeconds')::float8, (description ->> 'logRetentionSeconds')::float8), ${fileRetentionSeconds})
        AS expiry,
      b.owed::integer AS "baselineOwed", (b.owed AND t.baseline_error IS NOT NULL)::integer AS "baselineFailing",
      CASE WHEN t.settings ->> 'via' = 'auto' THEN (t.source = 'warehouse')::integer END AS fallback
    FROM archive.watches w LEFT JOIN archive.tables t ON w.kind = 'table' AND lower(t.name) = lower(w.name),
    LATERAL (
      SELECT count(*) AS pending, count(*) FILTER (WHERE error_kind = ANY (${stuckKinds})) AS stuck, min(version) AS first,
        min(coalesce(committed_at, polled_at)) AS oldest
      FROM archive.commits WHERE table_id = t.id AND status = 'pending') p,
    LATERAL (
      SELECT archive.wants_baselines(t.settings) AND t.baseline_declined_rows IS NULL
        AND EXISTS (SELECT FROM archive.commits WHERE (table_id, generation) = (t.id, t.generation) AND owes_baseline) AS owed) b,
    LATERAL (
      SELECT count(*) AS gaps, max(settled_at) AS newest
      FROM archive.commits JOIN archive.generations USING (table_id, generation)
      WHERE table_id = t.id AND status = 'gap' AND version > enrolled_version) g
    WHERE w.service = ${service} AND (w.kind = 'table' OR w.kind <> 'verify' AND w.error IS NOT NULL)
      AND NOT EXISTS (
        SELECT FROM archive.coverage WHERE lower(name) = lower(w.name) AND ended_at IS NULL AND reason_code = 'forgotten')`,
  );
}

/** The tables that their pattern let go in the last week. */
export async function vanishedTables(database: Queryable): Promise<{ table: string; at: number }[]> {
  return database.db
    .selectFrom("archive.coverage")
    .select(["name as table", sql<number>`date_part('epoch', started_at)`.as("at")])
    .where("ended_at", "is", null)
    .where("reason_code", "=", "vanished")
    .where("started_at", ">", sql<Date>`now() - interval '7 days'`)
    .execute();
}

export interface ArchiveGauges {
  sizeBytes: number;
  /** `null` if the service has no scheduled verify. */
  verifyDue: number | null;
  verifyCouldNotRun: boolean | null;
}

export async function archiveGauges(database: Queryable, service: string): Promise<ArchiveGauges> {
  return onlyRow(
    database,
    sql<ArchiveGauges>`
    SELECT (SELECT sum(pg_total_relation_size(oid))::float8 FROM pg_class
            WHERE relnamespace = 'archive'::regnamespace AND relkind = 'r') AS "sizeBytes",
      date_part('epoch', min(due_at)) AS "verifyDue", bool_or(error IS NOT NULL) AS "verifyCouldNotRun"
    FROM archive.watches WHERE (service, kind) = (${service}, 'verify')`,
  );
}

export async function lastVerifyRun(database: Queryable): Promise<{ finishedAt: Date; failed: boolean } | null> {
  const run = await database.db
    .selectFrom("archive.verify_runs")
    .select(["finished_at as finishedAt", sql<boolean>`failure IS NOT NULL`.as("failed")])
    .orderBy("id", "desc")
    .limit(1)
    .executeTakeFirst();
  return run ?? null;
}
