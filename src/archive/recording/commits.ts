// Reading the archive's commits, as capture needs them.
import type { SelectQueryBuilder } from "kysely";
import type { KnownCommit } from "../../model/history.js";
import type { CommitText } from "../../model/scrub.js";
import type { Queryable } from "../database/database.js";
import { anyOf, valueOf } from "../database/expressions.js";
import { sql } from "../database/kysely.js";
import type { Tables } from "../database/tables.generated.js";
import { type ArchivedTable, inGeneration } from "./tables.js";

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

function selectCommits(
  { db }: Queryable,
  table: Pick<ArchivedTable, "id" | "generation">,
): SelectQueryBuilder<Tables, "archive.commits", StoredCommit> {
  const enrolledVersion = db.selectFrom("archive.generations").select("enrolled_version").where(inGeneration(table));
  return db
    .selectFrom("archive.commits")
    .select([
      "id",
      "generation",
      "version",
      "fingerprint",
      "operation",
      "weight",
      "status",
      "attempts",
      sql<string | null>`archive.utc_text(committed_at)`.as("committedAt"),
      sql<string | null>`parameters::text`.as("parameters"),
      sql<string | null>`metrics::text`.as("metrics"),
      sql<boolean>`version > ${enrolledVersion}`.as("isAfterEnrolment"),
    ])
    .where(inGeneration(table));
}

/** Oldest first, in the table's current generation unless another is given. */
export async function commitsOf(
  database: Queryable,
  table: ArchivedTable,
  filter: CommitFilter,
): Promise<StoredCommit[]> {
  const { generation = table.generation, from, to, status, onlyDue, limit } = filter;
  let query = selectCommits(database, { id: table.id, generation }).orderBy("version");
  if (from !== undefined) query = query.where("version", ">=", from);
  if (to !== undefined) query = query.where("version", "<=", to);
  if (status) query = query.where("status", "=", status);
  if (onlyDue) query = query.where(sql<boolean>`(retry_at IS NULL OR retry_at <= now())`);
  return query.limit(limit ?? null).execute();
}

export async function commitAt(
  database: Queryable,
  table: ArchivedTable,
  version: number,
): Promise<StoredCommit | null> {
  return (await commitsOf(database, table, { from: version, to: version }))[0] ?? null;
}

export async function lastCommit(database: Queryable, table: ArchivedTable): Promise<StoredCommit | null> {
  return (await selectCommits(database, table).orderBy("version", "desc").limit(1).executeTakeFirst()) ?? null;
}

/** The first version of the table's current generation that has not expired. */
export function firstKeptVersion(database: Queryable, { id, generation }: ArchivedTable): Promise<number> {
  return valueOf(
    database,
    sql<number>`(SELECT CASE WHEN cut[1] = ${generation} THEN cut[2] + 1 ELSE 0 END FROM archive.cuts WHERE table_id = ${id})`,
  );
}

export async function countPending(database: Queryable, table: ArchivedTable): Promise<number> {
  const { count } = await database.db
    .selectFrom("archive.commits")
    .select((eb) => eb.fn.countAll<number>().as("count"))
    .where("table_id", "=", table.id)
    .where("status", "=", "pending")
    .executeTakeFirstOrThrow();
  return count;
}

/** The first pending version whose log file could not be read when it was polled. */
export async function firstUnreadVersion(database: Queryable, table: ArchivedTable): Promise<number | null> {
  const { first } = await database.db
    .selectFrom("archive.commits")
    .select((eb) => eb.fn.min<number | null>("version").as("first"))
    .where(inGeneration(table))
    .where("status", "=", "pending")
    .where("fingerprint", "is", null)
    .executeTakeFirstOrThrow();
  return first;
}

/** The gaps that earlier generations left when they were dropped. */
export async function countDropped(
  database: Queryable,
  table: ArchivedTable,
  range: { from: number; to: number } | null,
): Promise<number> {
  let query = database.db
    .selectFrom("archive.commits")
    .select((eb) => eb.fn.countAll<number>().as("count"))
    .where("table_id", "=", table.id)
    .where("generation", "<", table.generation)
    .where("status", "=", "gap")
    .where("gap_reason", "=", "dropped")
    .where(sql<boolean>`ARRAY[generation, version, 0] > (SELECT archive.expired_through(${table.id}))`);
  if (range) query = query.where((eb) => eb.between("version", range.from, range.to));
  return (await query.executeTakeFirstOrThrow()).count;
}

/** The texts of those of these commits that no ledger entry and no erasure vouches for yet. */
export function unsettledTexts(
  database: Queryable,
  commits: StoredCommit[],
): Promise<(CommitText & { id: number; version: number })[]> {
  return database.db
    .selectFrom("archive.commits")
    .select([
      "id",
      "version",
      "user_metadata as userMetadata",
      sql<string | null>`parameters::text`.as("parameters"),
      sql<string | null>`raw::text`.as("raw"),
    ])
    .where("id", "=", anyOf(commits.map(({ id }) => id)))
    .where("status", "=", "pending")
    .where("sealed_hash", "is", null)
    .orderBy("version")
    .execute();
}
