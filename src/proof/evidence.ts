// What an evidence report says of a table. It uses only the `audit` schema, so it works for a reader's role.
import type { RawBuilder } from "kysely";
import { pagesOf } from "../archive/database/cursor.js";
import type { Transaction } from "../archive/database/database.js";
import { onlyRow, rowsOf, valueOf } from "../archive/database/expressions.js";
import { sql } from "../archive/database/kysely.js";
import type { Finding } from "../model/rules.js";
import type { TextRows } from "../model/text-rows.js";
import type { Caveat } from "../questions/answer.js";
import { ColumnHistory } from "../questions/columns.js";
import { PREDICATE } from "../questions/commit.js";
import { coverageOf, type CoverageSpan, type Unwatched, unwatched } from "../questions/coverage.js";
import { isIn, type Scope } from "../questions/scope.js";
import type { Selection } from "../questions/selection.js";
import type { ListedTable } from "../questions/tables.js";
import { type Verification, verifyTable } from "./verify.js";

export interface Counts {
  commits: number;
  inserted: number;
  updated: number;
  deleted: number;
}

export interface StatusRun {
  generation: number;
  first: number;
  last: number;
  status: "captured" | "pending" | "gap";
  reason: string | null;
  error: string | null;
  startedAt: Date | null;
  endedAt: Date | null;
}

export interface CommitSummary extends Omit<Counts, "commits"> {
  generation: number;
  version: number;
  committedAt: Date | null;
  user: string | null;
  operation: string | null;
  status: string;
  writerKind: string;
  jobId: string | null;
  runId: string | null;
  notebookId: string | null;
  predicate: string | null;
}

export interface ReviewSummary {
  generation: number;
  version: number;
  verdict: string;
  note: string | null;
  reviewed_by: string;
  reviewed_at: Date;
}

export interface LedgerEvent {
  position: number;
  kind: string;
  version: number | null;
  recordedAt: Date;
  recordedBy: string;
  detail: Record<string, unknown>;
  note: string | null;
}

export type TimeUnit = "minute" | "hour" | "day" | "week" | "month" | "year";

export interface Evidence {
  table: ListedTable;
  columns: ColumnHistory;
  verification: Verification;
  coverage: CoverageSpan[];
  /** The parts of the period in which the table was not watched. */
  unwatched: Unwatched[];
  runs: StatusRun[];
  caveats: Caveat[];
  activity: { unit: TimeUnit; buckets: (Counts & { start: Date })[] };
  users: (Counts & { user: string | null; uncounted: number })[];
  /** Of the whole period, whatever the filters. The open and the grave come first, up to the limit. */
  findings: (Finding & { state: string })[];
  findingCounts: { all: number; open: number; rejected: number };
  reviews: ReviewSummary[];
  /** The manual ones first, and of each kind the latest, up to the limit. */
  commits: CommitSummary[];
  /** The commits in the period at which the columns may have changed. */
  schemaCommits: CommitSummary[];
  events: LedgerEvent[];
  /**
   * The manual ones first, and of each kind the newest. Up to the limit, each commit's first change comes before any
   * commit's second, so that a bulk load can't crowd out one edit. Each has the number of all as `of_all`.
   */
  changes: AsyncIterable<TextRows>;
}

const COUNTS = sql`count(version) AS commits, coalesce(sum(inserted), 0)::bigint AS inserted,
  coalesce(sum(updated), 0)::bigint AS updated, coalesce(sum(deleted), 0)::bigint AS deleted`;
const COMMIT = sql`generation, version, committed_at AS "committedAt", user_name AS user, operation, status, inserted, updated, deleted,
  writer_kind AS "writerKind", job_id AS "jobId", run_id AS "runId", notebook_id AS "notebookId",
  ${PREDICATE} AS predicate`;
const MANUAL_FIRST = sql`writer_kind = 'automation'`;
const MOST_BUCKETS = 100;
const UNITS = [
  ["minute", 60],
  ["hour", 3600],
  ["day", 86_400],
  ["week", 604_800],
  ["month", 2_629_800],
] as const;

export async function gatherEvidence(
  transaction: Transaction,
  selection: Selection,
  table: ListedTable,
  limit: number,
): Promise<Evidence> {
  const { scope, runs, caveats } = selection;
  const columns = await ColumnHistory.load(transaction, table.name);
  const inPeriod = sql`table_name = ${table.name} AND ${isIn(runs.get(table.name) ?? [])}`;
  const commits = sql`audit.commits WHERE ${inPeriod}`;
  const selected = sql`(${selection.commits(table)}) selected`;
  const coverage = await coverageOf(transaction, table.name);
  return {
    table,
    columns,
    verification: await verifyTable(transaction, table.name, scope),
    coverage,
    unwatched: await unwatchedIn(transaction, coverage, scope, commits),
    caveats: caveats.filter(({ table_name: name }) => name === table.name || name === "*"),
    runs: await rowsOf(
      transaction,
      sql`SELECT generation, min(version) AS first, max(version) AS last, status, gap_reason AS reason,
          (array_agg(error ORDER BY version) FILTER (WHERE error IS NOT NULL))[1] AS error,
          min(committed_at) AS "startedAt", max(committed_at) AS "endedAt"
        FROM (SELECT generation, version, status, gap_reason, error, committed_at,
            version - row_number() OVER (PARTITION BY generation, status, gap_reason ORDER BY version) AS run
          FROM ${commits}) versions
        GROUP BY generation, status, gap_reason, run ORDER BY 1, 2`,
    ),
    activity: await activityOf(transaction, selected),
    users: await rowsOf(
      transaction,
      sql`SELECT user_name AS user, ${COUNTS}, count(*) - count(inserted) AS uncounted FROM ${selected}
        GROUP BY user_name ORDER BY sum(inserted + updated + deleted) DESC NULLS LAST, user_name`,
    ),
    findings: await rowsOf(
      transaction,
      sql`SELECT * FROM audit.findings WHERE ${inPeriod}
        ORDER BY state = 'approved', severity <> 'critical', severity = 'info', generation DESC, version DESC, rule LIMIT ${limit}`,
    ),
    findingCounts: await onlyRow(
      transaction,
      sql`SELECT count(*) AS "all", count(*) FILTER (WHERE state = 'open') AS open, count(*) FILTER (WHERE state = 'rejected') AS rejected
        FROM audit.findings WHERE ${inPeriod}`,
    ),
    reviews: await rowsOf(
      transaction,
      sql`SELECT * FROM audit.reviews WHERE ${inPeriod} ORDER BY position DESC LIMIT ${limit}`,
    ),
    commits: await rowsOf(
      transaction,
      sql`SELECT ${COMMIT} FROM ${selected} ORDER BY ${MANUAL_FIRST}, generation DESC, version DESC LIMIT ${limit}`,
    ),
    schemaCommits: await rowsOf(
      transaction,
      sql`SELECT ${COMMIT} FROM ${commits}
        AND (generation, version) IN (SELECT generation, first_version FROM audit.columns(${table.name}))
        ORDER BY generation, version`,
    ),
    events: await rowsOf(
      transaction,
      sql`SELECT position, kind, version, recorded_at AS "recordedAt", recorded_by AS "recordedBy", detail, note
        FROM audit.ledger WHERE table_name = ${table.name}
          AND kind IN ('settings', 'baseline', 'erasure', 'unmask', 'expiry', 'forget', 'resume', 'hold', 'release')
          AND NOT (kind = 'baseline' AND detail ->> 'method' LIKE 'replay%')
        ORDER BY position`,
    ),
    changes: pagesOf(
      transaction,
      sql`SELECT * FROM (
          SELECT *, count(*) OVER () AS of_all FROM (${selection.changes(table)}) selected WHERE op <> 'snapshot'
          ORDER BY ${MANUAL_FIRST}, row_number() OVER (PARTITION BY generation, version ORDER BY seq), generation DESC, version DESC
          LIMIT ${limit}) listed
        ORDER BY ${MANUAL_FIRST}, generation DESC, version DESC, seq`,
    ),
  };
}

/** An end that is open or a version names no time, so it asks for nothing before the table's enrolment, or after now. */
async function unwatchedIn(
  transaction: Transaction,
  coverage: CoverageSpan[],
  { fromTime, toTime, fromVersion, toVersion }: Scope,
  commits: RawBuilder<unknown>,
): Promise<Unwatched[]> {
  const { first, last, now } = await onlyRow(
    transaction,
    sql<{ first: Date | null; last: Date | null; now: Date }>`
      SELECT min(committed_at) AS first, max(committed_at) AS last, now() FROM ${commits}`,
  );
  const enrolled = coverage.find(({ state }) => state === "watched")?.startedAt ?? now;
  const from = fromTime ?? Math.max(Number(enrolled), fromVersion === undefined ? 0 : Number(first));
  const to = toTime ?? Math.min(Number(now), toVersion === undefined ? Infinity : Number(last));
  return unwatched(coverage, new Date(from), new Date(to), now);
}

async function activityOf(transaction: Transaction, commits: RawBuilder<unknown>): Promise<Evidence["activity"]> {
  const span = await valueOf(
    transaction,
    sql<number | null>`(SELECT extract(epoch FROM max(committed_at) - min(committed_at))::bigint FROM ${commits})`,
  );
  const unit = UNITS.find(([, seconds]) => (span ?? 0) <= seconds * MOST_BUCKETS)?.[0] ?? "year";
  const buckets = await rowsOf(
    transaction,
    sql<Counts & { start: Date }>`
      WITH timed AS (SELECT date_trunc(${unit}, committed_at) AS start, version, inserted, updated, deleted FROM ${commits})
      SELECT start, ${COUNTS}
      FROM (SELECT generate_series(min(start), max(start), ${`1 ${unit}`}::text::interval) AS start FROM timed) starts
      LEFT JOIN timed USING (start) GROUP BY start ORDER BY start`,
  );
  return { unit, buckets };
}
