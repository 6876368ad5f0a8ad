// Reading the archive's commits, as capture needs them.
import type { KnownCommit } from "../../model/history.js";
import type { CommitText } from "../../model/scrub.js";
import type { Queryable } from "../database/database.js";
import type { ArchivedTable } from "./tables.js";

export interface StoredCommit extends KnownCommit {
  id: number;
  status: "pending" | "captured" | "gap";
  attempts: number;
  /** It was committed while the table was watched. */
  isAfterEnrolment: boolean;
}

export interface CommitFilter {
  generation?: number;
  from?: number;
  to?: number;
  status?: StoredCommit["status"];
  /** Leaves out those that are waiting to be tried again. */
  onlyDue?: boolean;
  limit?: number;
}

const SELECT = `SELECT c.id, c.generation, c.version, c.fingerprint, archive.utc_text(c.committed_at) AS "committedAt",
    c.operation, c.parameters::text, c.metrics::text, c.weight, c.status, c.attempts,
    c.version > g.enrolled_version AS "isAfterEnrolment"
  FROM archive.commits c JOIN archive.generations g USING (table_id, generation)`;

/** Oldest first, in the table's current generation unless another is given. */
export async function commitsOf(
  database: Queryable,
  table: ArchivedTable,
  filter: CommitFilter,
): Promise<StoredCommit[]> {
  return database.query<StoredCommit>(
    `${SELECT} WHERE (c.table_id, c.generation) = ($1, $2) AND c.version BETWEEN $3 AND $4
       AND ($5::text IS NULL OR c.status = $5) AND (NOT $6 OR c.retry_at IS NULL OR c.retry_at <= now())
     ORDER BY c.version LIMIT $7`,
    [
      table.id,
      filter.generation ?? table.generation,
      filter.from ?? 0,
      filter.to ?? Number.MAX_SAFE_INTEGER,
      filter.status ?? null,
      filter.onlyDue ?? false,
      filter.limit ?? null,
    ],
  );
}

export async function commitAt(
  database: Queryable,
  table: ArchivedTable,
  version: number,
): Promise<StoredCommit | null> {
  return (await commitsOf(database, table, { from: version, to: version }))[0] ?? null;
}

export async function lastCommit(database: Queryable, table: ArchivedTable): Promise<StoredCommit | null> {
  const sql = `${SELECT} WHERE (c.table_id, c.generation) = ($1, $2) ORDER BY c.version DESC LIMIT 1`;
  return (await database.query<StoredCommit>(sql, [table.id, table.generation]))[0] ?? null;
}

export async function countPending(database: Queryable, table: ArchivedTable): Promise<number> {
  const sql = "SELECT count(*) AS pending FROM archive.commits WHERE table_id = $1 AND status = 'pending'";
  return (await database.query<{ pending: number }>(sql, [table.id]))[0]?.pending ?? 0;
}

/** The first pending version whose log file could not be read when it was polled. */
export async function firstUnreadVersion(database: Queryable, table: ArchivedTable): Promise<number | null> {
  const [row] = await database.query<{ version: number | null }>(
    `SELECT min(version) AS version FROM archive.commits
     WHERE (table_id, generation) = ($1, $2) AND status = 'pending' AND fingerprint IS NULL`,
    [table.id, table.generation],
  );
  return row?.version ?? null;
}

/** The gaps that earlier generations left when they were dropped. */
export async function countDropped(
  database: Queryable,
  table: ArchivedTable,
  range: { from: number; to: number } | null,
): Promise<number> {
  const sql = `SELECT count(*) FROM archive.commits WHERE table_id = $1 AND generation < $2 AND status = 'gap'
    AND gap_reason = 'dropped' AND (version BETWEEN $3 AND $4) IS NOT FALSE`;
  const [row] = await database.query<{ count: number }>(sql, [table.id, table.generation, range?.from, range?.to]);
  return row?.count ?? 0;
}

/** The texts of those of these commits that no ledger entry and no erasure vouches for yet. */
export function unsettledTexts(
  database: Queryable,
  commits: StoredCommit[],
): Promise<(CommitText & { id: number; version: number })[]> {
  return database.query(
    `SELECT id, version, user_metadata AS "userMetadata", parameters::text, raw::text FROM archive.commits
     WHERE id = ANY ($1::bigint[]) AND status = 'pending' AND sealed_hash IS NULL ORDER BY version`,
    [commits.map(({ id }) => id)],
  );
}
