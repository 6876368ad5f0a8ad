// Finding what an erasure takes, and taking it.
import { AuditError } from "../../model/errors.js";
import { storableJson } from "../../model/json-text.js";
import { KnownValues } from "../../model/known-values.js";
import { Masks } from "../../model/masks.js";
import { type CommitText, Predicates, scrubCommit, type Scrubber } from "../../model/scrub.js";
import { pagesOf } from "../database/cursor.js";
import type { Transaction } from "../database/database.js";
import { lockTable } from "./erasures.js";
import { type ArchivedTable, archivedSchemas, renamesOf } from "../recording/tables.js";

/** Any shorter value of a subject, such as a quantity, is in many a predicate that has nothing to do with it. */
const SHORTEST_TELLING_VALUE = 4;
const MOST_VALUES = 2_000_000;

export interface Subject {
  columns: string[];
  hashed: boolean[];
  /** JSON objects of those columns: one for each way that the archive may hold the values. */
  spellings: string[];
  /** The values as they were typed. */
  typed: string[];
}

export type ErasureTarget = { subject: Subject } | { column: string };

export interface ErasureSummary {
  /** By operation, in the order that the versions came. */
  changes: { op: string; count: number; first: number; last: number }[];
  /** Updates that made a row the subject's or someone else's. Their other side stays. */
  halved: number;
  /** Commits whose parameters or user metadata lose something. */
  commits: number;
  /** The same erasure is in force already. */
  isRepeated: boolean;
  /** As the ledger has it. */
  reason: string;
}

const ERASURE = "jsonb_populate_record(NULL::archive.erasures, $1::text::jsonb)";

/** Says what erasing `target` takes. With `apply` it also takes it, unless that would change nothing. */
export async function erase(
  transaction: Transaction,
  table: ArchivedTable,
  target: ErasureTarget,
  { reason, apply }: { reason: string; apply: boolean },
): Promise<ErasureSummary> {
  if (apply) {
    // Polls lock the table and captures lock their commits, so each is wholly before this or wholly after.
    await lockTable(transaction, table);
    await transaction.query(
      "SELECT count(*) FROM (SELECT FROM archive.commits WHERE table_id = $1 ORDER BY id FOR NO KEY UPDATE) locked",
      [table.id],
    );
  }
  const { draft, isRepeated } = await draftErasure(transaction, table, target);
  const touched = await touchedBatches(transaction, draft);
  const predicates = new Predicates([table.description.schema, ...(await archivedSchemas(transaction, table))]);
  const values = new KnownValues();
  let scrubberOf: (commitId: number) => Scrubber;
  if ("subject" in target) {
    for (const typed of target.subject.typed) values.add(typed);
    await collectValues(transaction, draft, touched, values);
    const changedIn = new Set(touched.filter(({ op }) => op !== "snapshot").map(({ commit }) => commit));
    scrubberOf = (id) => subjectScrubber(predicates, values, changedIn.has(id));
  } else {
    const scrubber = predicates.scrubberFor(
      new Masks({ [target.column]: "redact" }, await renamesOf(transaction, table)),
    );
    scrubberOf = () => scrubber;
  }

  const summary = { ...summarize(touched), commits: 0, isRepeated, reason: values.removedFrom(reason) };
  let stored: Promise<{ id: number; erasure: string }> | undefined;
  const store = (): Promise<{ id: number; erasure: string }> => (stored ??= storeErasure(transaction, draft));
  for await (const { id, userMetadata, parameters, raw } of scrubbedCommits(transaction, table, scrubberOf)) {
    summary.commits++;
    if (!apply) continue;
    await transaction.query("SELECT archive.erase_commit($1, $2, $3, $4::text::jsonb, $5::text::jsonb)", [
      (await store()).id,
      id,
      userMetadata,
      parameters && storableJson(parameters),
      raw && storableJson(raw),
    ]);
  }
  if (!apply || (isRepeated && touched.length + summary.commits === 0)) return summary;
  const { erasure } = await store();
  await transaction.query(
    `SELECT archive.erase_changes(${ERASURE}, b) FROM archive.batches b WHERE id = ANY ($2::bigint[])`,
    [erasure, touched.map(({ batch }) => batch)],
  );
  await transaction.query(`SELECT archive.erase_on_record(${ERASURE}, $2)`, [erasure, summary.reason]);
  return summary;
}

/** A row of archive.erasures as JSON, not yet stored. */
async function draftErasure(
  transaction: Transaction,
  table: ArchivedTable,
  target: ErasureTarget,
): Promise<{ draft: string; isRepeated: boolean }> {
  const subject = "subject" in target ? target.subject : null;
  const [row] = (await transaction.query(
    `WITH salted AS MATERIALIZED (
       SELECT coalesce((SELECT salt FROM archive.erasures WHERE table_id = $1 LIMIT 1), gen_random_uuid()) AS salt),
     draft AS (
       SELECT $1::integer AS table_id, $2::text[] AS columns, $3::boolean[] AS hashed, salt,
         (SELECT count(*) FROM archive.commits WHERE table_id = $1 AND renamed IS NOT NULL) AS renames_seen,
         (SELECT array_agg(DISTINCT archive.subject_digest(salt, spelling::jsonb, $2)) FROM unnest($4::text[]) spelling) AS subjects
       FROM salted)
     SELECT to_jsonb(draft)::text AS draft, EXISTS (
       SELECT FROM archive.erasures e WHERE e.table_id = $1 AND (e.columns, e.subjects) IS NOT DISTINCT FROM (draft.columns, draft.subjects)
     ) AS "isRepeated" FROM draft`,
    [
      table.id,
      "subject" in target ? target.subject.columns : [target.column],
      subject?.hashed ?? null,
      subject?.spellings ?? null,
    ],
  )) as [{ draft: string; isRepeated: boolean }];
  return row;
}

async function storeErasure(transaction: Transaction, draft: string): Promise<{ id: number; erasure: string }> {
  const columns = "table_id, columns, renames_seen, hashed, salt, subjects";
  const [row] = (await transaction.query(
    `INSERT INTO archive.erasures AS e (${columns}) SELECT ${columns} FROM ${ERASURE} RETURNING id, to_jsonb(e)::text AS erasure`,
    [draft],
  )) as [{ id: number; erasure: string }];
  return row;
}

interface Touched {
  batch: number;
  commit: number;
  version: number;
  op: string;
  count: number;
  halved: number;
}

function touchedBatches(transaction: Transaction, draft: string): Promise<Touched[]> {
  return transaction.query<Touched>(
    `SELECT kept.batch_id AS batch, c.id AS commit, c.version, count(*) AS count,
       CASE x.op WHEN 'i' THEN 'insert' WHEN 'u' THEN 'update' WHEN 'd' THEN 'delete' ELSE 'snapshot' END AS op,
       count(*) FILTER (WHERE x.op = 'u' AND (kept.before IS NULL) <> (kept.after IS NULL)
         AND x.before IS NOT NULL AND x.after IS NOT NULL) AS halved
     FROM archive.erasure_effects(${ERASURE}) kept CROSS JOIN LATERAL (
       SELECT * FROM archive.changes WHERE (batch_id, period, seq) = (kept.batch_id, kept.period, kept.seq) OFFSET 0) x
     JOIN archive.commits c ON c.id = kept.commit_id
     GROUP BY kept.batch_id, c.id, x.op ORDER BY c.generation, c.version`,
    [draft],
  );
}

function summarize(touched: Touched[]): Pick<ErasureSummary, "changes" | "halved"> {
  const byOp = new Map<string, ErasureSummary["changes"][number]>();
  for (const { op, count, version } of touched) {
    const known = byOp.get(op);
    byOp.set(op, { op, count: count + (known?.count ?? 0), first: known?.first ?? version, last: version });
  }
  return { changes: [...byOp.values()], halved: touched.reduce((sum, { halved }) => sum + halved, 0) };
}

async function collectValues(
  transaction: Transaction,
  draft: string,
  touched: Touched[],
  values: KnownValues,
): Promise<void> {
  const sql = `SELECT DISTINCT text FROM archive.batches b, archive.erasure_effect(${ERASURE}, b) kept,
      LATERAL (SELECT * FROM archive.changes WHERE (batch_id, period, seq) = (b.id, b.period, kept.seq) OFFSET 0) x,
      LATERAL (VALUES (x.before, kept.before), (x.after, kept.after)) sides(stored, remainder),
      jsonb_path_query(stored, 'strict $.** ? (@.type() == "string" || @.type() == "number")') leaf,
      archive.subject_text(leaf) text
    WHERE b.id = ANY ($2::bigint[]) AND remainder IS NULL AND length(text) >= ${SHORTEST_TELLING_VALUE}`;
  let count = 0;
  for await (const { rows } of pagesOf(transaction, sql, [draft, touched.map(({ batch }) => batch)])) {
    for (const [text] of rows) values.add(text ?? "");
    if ((count += rows.length) <= MOST_VALUES) continue;
    throw new AuditError(
      "limit",
      `That subject has over ${MOST_VALUES} different values, too many to look for in the commits. Erase it in parts, by naming one more column.`,
    );
  }
}

// A commit that changed the subject may have spelled its values in any way, or given a range that they lie in.
function subjectScrubber(predicates: Predicates, values: KnownValues, changedTheSubject: boolean): Scrubber {
  const note = (text: string): string => values.removedFrom(text);
  return {
    expression: (text) => (changedTheSubject || note(text) !== text ? predicates.withoutLiterals(text) : text),
    parameter: note,
    note,
  };
}

/** The commits that lose something, as they are left. */
async function* scrubbedCommits(
  transaction: Transaction,
  table: ArchivedTable,
  scrubberOf: (commitId: number) => Scrubber,
): AsyncGenerator<CommitText & { id: number }> {
  const sql = "SELECT id, user_metadata, parameters, raw FROM archive.commits WHERE table_id = $1 ORDER BY id";
  for await (const { rows } of pagesOf(transaction, sql, [table.id])) {
    for (const [id, userMetadata = null, parameters = null, raw = null] of rows) {
      const left = scrubCommit({ id: Number(id), userMetadata, parameters, raw }, scrubberOf(Number(id)));
      if (left.userMetadata !== userMetadata || left.parameters !== parameters || left.raw !== raw) yield left;
    }
  }
}
