// Taking turns at scheduled work: one scheduler at a time holds a watch that is due.
import { randomUUID } from "node:crypto";
import type { Queryable } from "../database/database.js";
import { jsonText } from "../../model/json-text.js";
import type { Watch } from "./watches.js";

export type Lease = Watch & { service: string; holder: string; failures: number; isEnrolled: boolean };

export interface LeaseRequest {
  service: string;
  /** Only what this config lists is leased: another may need other credentials or mounts. */
  configHash: string;
  kinds: Watch["kind"][];
  onlyStorage: boolean;
  /** The scheduler's clock, which its cron follows too. */
  now: Date;
  seconds: number;
  limit: number;
}

/** Leases the watches that have been due for longest. */
export async function leaseDueWatches(database: Queryable, request: LeaseRequest): Promise<Lease[]> {
  return database.query<Lease>(
    `WITH due AS (
       SELECT service, kind, name, settings, failures, table_id IS NOT NULL AS "isEnrolled" FROM archive.watches w
       WHERE service = $1 AND kind = ANY ($2) AND (NOT $3 OR settings ->> 'via' = 'storage')
         AND $8 = ANY (listed_by) AND coalesce(retry_at, due_at) <= $4
         AND NOT EXISTS (SELECT FROM archive.leases WHERE (kind, name) = (w.kind, lower(w.name)) AND expires_at > now())
       ORDER BY coalesce(retry_at, due_at) LIMIT $6 FOR NO KEY UPDATE SKIP LOCKED),
     leased AS (
       INSERT INTO archive.leases AS l SELECT kind, lower(name), $7, now() + make_interval(secs => $5) FROM due ORDER BY 1, 2
       ON CONFLICT (kind, name) DO UPDATE SET holder = $7, expires_at = excluded.expires_at WHERE l.expires_at <= now()
       RETURNING *)
     SELECT due.*, holder FROM due JOIN leased ON (leased.kind, leased.name) = (due.kind, lower(due.name))`,
    [
      request.service,
      request.kinds,
      request.onlyStorage,
      request.now,
      request.seconds,
      request.limit,
      randomUUID(),
      request.configHash,
    ],
  );
}

/** False if another scheduler has taken it over. */
export async function renewLease(database: Queryable, lease: Lease, seconds: number): Promise<boolean> {
  const renewed = await database.query(
    `UPDATE archive.leases SET expires_at = now() + make_interval(secs => $4)
     WHERE (kind, name, holder) = ($1, lower($2), $3) RETURNING 1`,
    [lease.kind, lease.name, lease.holder, seconds],
  );
  return renewed.length > 0;
}

export type LeaseOutcome = { dueAt: Date } | { error: string; retryAt: Date };

/** With no outcome, or if its settings have changed meanwhile, the watch stays due. */
export async function releaseLease(database: Queryable, lease: Lease, outcome: LeaseOutcome | null): Promise<void> {
  await database.query(
    `WITH finished AS (
       UPDATE archive.watches
       SET due_at = coalesce(o."dueAt", due_at), retry_at = o."retryAt", error = o.error,
         failures = CASE WHEN o.error IS NULL THEN 0 ELSE failures + 1 END,
         succeeded_at = CASE WHEN o.error IS NULL THEN now() ELSE succeeded_at END
       FROM jsonb_to_record($6::text::jsonb) AS o ("dueAt" timestamptz, "retryAt" timestamptz, error text)
       WHERE (service, kind, name) = ($4, $1, $2) AND settings = $5::text::jsonb AND $6::text IS NOT NULL
       RETURNING 1)
     -- The count makes the watch's row be locked before the lease's, as it is when a lease is taken.
     DELETE FROM archive.leases WHERE (kind, name, holder) = ($1, lower($2), $3) AND (SELECT count(*) FROM finished) >= 0`,
    [lease.kind, lease.name, lease.holder, lease.service, jsonText(lease.settings), outcome && jsonText(outcome)],
  );
}

/** Lets the workers at the table, which has been enrolled with the lease's settings. False if it is no longer watched. */
export async function recordEnrolment(database: Queryable, lease: Lease, tableId: number): Promise<boolean> {
  const watches = await database.query(
    `WITH enrolled AS (
       UPDATE archive.watches SET table_id = $4
       WHERE (service, kind, name) = ($1, 'table', $2) AND settings = $3::text::jsonb AND table_id IS NULL)
     SELECT FROM archive.watches WHERE (service, kind, name) = ($1, 'table', $2)`,
    [lease.service, lease.name, jsonText(lease.settings), tableId],
  );
  return watches.length > 0;
}
