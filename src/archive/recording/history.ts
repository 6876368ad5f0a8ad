// Storing what a poll found: new commits as pending, expired ones as gaps, and the start of a generation.
import type { RawBuilder } from "kysely";
import type { GapReason } from "../../model/errors.js";
import { type History, type HistoryEntry, renameOf } from "../../model/history.js";
import { storableJson, jsonText } from "../../model/json-text.js";
import type { RecordedGap } from "../../model/outcomes.js";
import type { CommitText } from "../../model/scrub.js";
import { lastCommit } from "./commits.js";
import type { Database, Queryable, Transaction } from "../database/database.js";
import { rowsOf } from "../database/expressions.js";
import { sql } from "../database/kysely.js";
import type { ArchivedTable } from "./tables.js";

const ENTRY_COLUMNS = sql`fingerprint, committed_at, operation, user_name, user_id, job_id, run_id, notebook_id, cluster_id,
  statement_id, user_metadata, parameters, metrics, raw, renamed, weight`;

/** Stores `history`, which was read after `knownVersion`. `null` if another poll got there first. */
export async function recordHistory(
  database: Database,
  table: ArchivedTable,
  knownVersion: number | null,
  history: History,
  signal: AbortSignal,
): Promise<RecordedGap[] | null> {
  const [first] = history.entries;
  if (!first) return [];
  return database.transaction(async (transaction) => {
    const { db } = transaction;
    const inSameGeneration = await db
      .selectFrom("archive.tables")
      .select("id")
      .where("id", "=", table.id)
      .where("generation", "=", table.generation)
      .forNoKeyUpdate()
      .executeTakeFirst();
    if (!inSameGeneration) return null;
    if (((await lastCommit(transaction, table))?.version ?? null) !== knownVersion) return null;

    const generation = table.generation + (history.restarted ? 1 : 0);
    const begins = history.restarted || knownVersion === null;
    const gaps = history.restarted ? await giveUpGeneration(transaction, table) : [];
    // All of a later generation was committed while the table was watched, so even its expired versions have rows.
    const from = history.restarted ? 0 : knownVersion === null ? first.version : knownVersion + 1;
    if (begins) await beginGeneration(transaction, table, generation, from, history.restarted ? -1 : history.latest);

    const to = history.entries.at(-1)?.version ?? first.version;
    const inserted = await rowsOf(
      transaction,
      sql<{ id: number }>`
      WITH entries AS (SELECT * FROM ${asCommits(history.entries)}),
      stored AS (
        INSERT INTO archive.commits (table_id, generation, version, owes_baseline, absent_at, ${ENTRY_COLUMNS})
        SELECT ${table.id}, ${generation}, version, ${begins} AND version = ${from} AND version > 0,
          (SELECT last_polled_at FROM archive.tables WHERE id = ${table.id}), ${ENTRY_COLUMNS}
        FROM generate_series(${from}::bigint, ${to}::bigint) version LEFT JOIN entries USING (version) ORDER BY version
        RETURNING id, version)
      SELECT id FROM stored WHERE version NOT IN (SELECT version FROM entries)`,
    );
    const expired = inserted.map(({ id }) => id);
    gaps.push(
      ...(await recordGaps(
        transaction,
        expired,
        "log_expired",
        "The log no longer held this version when it was polled.",
      )),
    );
    const mayHaveChanged =
      history.restarted || expired.length > 0 || history.entries.some((entry) => entry.changesMetadata);
    await db
      .updateTable("archive.tables")
      .set({
        source_version: history.latest,
        ...(history.restarted && { generation, baseline_declined_rows: null }),
        ...(knownVersion !== null && mayHaveChanged && { description_is_stale: true }),
      })
      .where("id", "=", table.id)
      .execute();
    return gaps;
  }, signal);
}

/** Gives commits that could not be read before their who and when. A gap's go on the record at once. */
export async function fillUnreadCommits(
  database: Queryable,
  table: ArchivedTable,
  entries: HistoryEntry[],
): Promise<void> {
  await sql`
    WITH filled AS (
      UPDATE archive.commits c SET (${ENTRY_COLUMNS}) = (SELECT ${ENTRY_COLUMNS} FROM (SELECT e.*) e), retry_at = NULL
      FROM ${asCommits(entries)} e
      WHERE (c.table_id, c.generation, c.version) = (${table.id}, ${table.generation}, e.version)
        AND c.status <> 'captured' AND c.fingerprint IS NULL AND e.fingerprint IS NOT NULL
        AND ARRAY[c.generation, c.version, 0] > (SELECT archive.expired_through(${table.id}))
      RETURNING c.table_id, c.generation, c.version, c.status, jsonb_build_object(
        'reason', c.gap_reason, 'recovered', archive.utc_text(c.settled_at), 'commit', encode(archive.commit_hash(c), 'hex')
      ) AS detail)
    INSERT INTO archive.ledger (table_id, generation, version, kind, detail)
    SELECT table_id, generation, version, 'gap', detail FROM filled WHERE status = 'gap' ORDER BY version
  `.execute(database.db);
}

/** Makes gaps of those of these commits that are still pending. */
export async function recordGaps(
  database: Queryable,
  commitIds: number[],
  reason: GapReason,
  message: string,
): Promise<RecordedGap[]> {
  if (commitIds.length === 0) return [];
  return rowsOf(
    database,
    sql<RecordedGap>`
    SELECT c.generation, c.version, c.gap_reason AS reason, ${message}::text AS message,
      c.version > g.enrolled_version AS "isAfterEnrolment"
    FROM archive.record_gaps(${commitIds}::bigint[], ${reason}, ${message}) c
    JOIN archive.generations g USING (table_id, generation)
    ORDER BY c.version`,
  );
}

async function giveUpGeneration(transaction: Transaction, table: ArchivedTable): Promise<RecordedGap[]> {
  const pending = await transaction.db
    .selectFrom("archive.commits")
    .select("id")
    .where("table_id", "=", table.id)
    .where("status", "=", "pending")
    .execute();
  return recordGaps(
    transaction,
    pending.map(({ id }) => id),
    "dropped",
    "The table was dropped and created again before this version was read.",
  );
}

async function beginGeneration(
  transaction: Transaction,
  table: ArchivedTable,
  generation: number,
  firstVersion: number,
  enrolledVersion: number,
): Promise<void> {
  await sql`
    WITH begun AS (
      INSERT INTO archive.generations VALUES (${table.id}, ${generation}, ${firstVersion}, ${enrolledVersion}) RETURNING *)
    INSERT INTO archive.ledger (table_id, generation, version, kind, detail)
    SELECT table_id, generation, first_version, 'generation', jsonb_build_object('enrolled_version', enrolled_version) FROM begun
  `.execute(transaction.db);
}

/** A commit's text as the JSON of a row of `archive.commits`, with these other columns. */
export function commitTextJson(
  { userMetadata, parameters, raw }: CommitText,
  columns: object,
  metrics: string | null = null,
): string {
  const plain = jsonText({ ...columns, user_metadata: text(userMetadata) });
  return `${plain.slice(0, -1)},${storableJson(`"parameters":${parameters},"metrics":${metrics},"raw":${raw}`)}}`;
}

// A text column can't hold NUL. `raw` keeps the exact bytes.
function text(value: string | null): string | null {
  return value && Buffer.from(value.replaceAll("\0", "\uFFFD")).toString();
}

function asCommits(entries: HistoryEntry[]): RawBuilder<unknown> {
  const rows = entries.map((entry) => {
    const columns = {
      version: entry.version,
      fingerprint: entry.fingerprint,
      committed_at: entry.committedAt,
      operation: text(entry.operation),
      user_name: text(entry.userName),
      user_id: text(entry.userId),
      job_id: text(entry.jobId),
      run_id: text(entry.runId),
      notebook_id: text(entry.notebookId),
      cluster_id: text(entry.clusterId),
      statement_id: text(entry.statementId),
      renamed: renameOf(entry)?.map(text),
      weight: entry.weight && Math.round(Math.min(Math.max(0, entry.weight), Number.MAX_SAFE_INTEGER)),
    };
    return commitTextJson(entry, columns, entry.metrics);
  });
  return sql`jsonb_populate_recordset(NULL::archive.commits, ${`[${rows.join(",")}]`}::text::jsonb)`;
}
