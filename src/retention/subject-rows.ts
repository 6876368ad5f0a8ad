// Finding a subject's rows, and saying which can't be found.
import type { RawBuilder } from "kysely";
import { AuditError } from "../model/errors.js";
import { foldedSql, foldText } from "../model/folding.js";
import { isTelling } from "../model/known-values.js";
import { renamesDoneBy } from "../model/renames.js";
import { HASHED, REDACTED, type Schema } from "../model/schema.js";
import type { Transaction } from "../archive/database/database.js";
import { jsonb, onlyRow, rowsOf } from "../archive/database/expressions.js";
import { sql } from "../archive/database/kysely.js";
import type { Place } from "../archive/recording/source-schemas.js";
import { type BatchSide, findErasing, type StoredBatch } from "./erasing.js";
import type { Protection } from "../archive/privacy/protection.js";

export interface SubjectColumn {
  name: string;
  /** It has a hash mask now. */
  isHashed: boolean;
  /** As they were typed. */
  typed: string[];
  /** The JSON of each way in which the archive may hold them. */
  forms: string[];
  /** The hashes of other spellings, and those spellings. */
  hashedVariants: Map<string, string>;
  /** It holds text, which may be stored with other punctuation. */
  isText: boolean;
}

export interface Subject {
  columns: SubjectColumn[];
  /** How many of the table's renames those names come after. */
  renamesSeen: number;
}

export interface OtherSpelling {
  column: string;
  value: string;
}

/** A run of versions whose rows lack a column that the subject is named by. */
export interface Unsearched extends Place {
  last: number;
  /** The columns that it has and the versions that were searched lack, or else all of them. */
  instead: string[];
}

const CANNOT_IDENTIFY: unknown[] = ["variant", REDACTED];
const PUNCTUATION = " -./_()+,:";

function canIdentify(protection: Protection, { name, type }: Schema["fields"][number]): boolean {
  if (typeof type !== "string" || CANNOT_IDENTIFY.includes(type)) return false;
  return type === HASHED || !protection.isErased([name]);
}

/** What the subject's columns are called on one side of a batch. `null` where its values can't be seen there. */
function namesIn(
  protection: Protection,
  columns: string[],
  renamesSeen: number | null,
  side: BatchSide,
): string[] | null {
  const fields = protection.placesOf({ columns, renamesSeen }, side.schema, side)?.map((at) => side.schema.fields[at]);
  const names = (fields ?? []).flatMap((field) => (field && canIdentify(protection, field) ? field.name : []));
  return names.length === columns.length ? names : null;
}

/** Remembers the answer for each schema, between two renames. */
function bySchema<T>({ renames }: Protection, answer: (side: BatchSide) => T): (side: BatchSide) => T {
  const answers = new Map<Schema, Map<number, T>>();
  return (side) => {
    const done = renamesDoneBy(renames, side);
    const known = answers.get(side.schema) ?? new Map<number, T>();
    if (!known.has(done)) answers.set(side.schema, known.set(done, answer(side)));
    return known.get(done) as T;
  };
}

/**
 * Fills `erasing`: the subject goes from each side of a change that holds it, so whatever added a row and whatever
 * removed it go together. Unless `isExact`, it returns the stored spellings that differ only in case, spaces or punctuation.
 */
export async function findSubject(
  transaction: Transaction,
  protection: Protection,
  batches: StoredBatch[],
  { columns, renamesSeen }: Subject,
  isExact: boolean,
): Promise<OtherSpelling[]> {
  const bare = columns.map(({ typed, isText }) =>
    (isText ? typed.filter(isTelling) : []).map((text) =>
      [...foldText(text)].filter((c) => !PUNCTUATION.includes(c)).join(""),
    ),
  );
  const wanted = columns.map(({ forms, typed, hashedVariants }, at) => ({
    forms: forms.map((form) => `{"form":${form}}`),
    near: isExact ? [] : [...typed.map(foldText), ...(bare[at] ?? []), ...hashedVariants.keys()],
  }));
  const allForms = `[${wanted.map(({ forms }) => `[${forms.join()}]`).join()}]`;
  const texts = await rowsOf(
    transaction,
    sql<{ texts: string[] }>`
    SELECT ARRAY(SELECT coalesce('=' || archive.subject_text(f -> 'form'), '') FROM jsonb_array_elements(c) f) AS texts
    FROM jsonb_array_elements(${allForms}::text::jsonb) WITH ORDINALITY columns(c, place) ORDER BY place`,
  );
  // `row` and `plan` name columns of the query, and `at` is a place in the subject's key.
  const value = (row: string, plan: string, at: number): RawBuilder<unknown> =>
    sql.raw(`${row} -> (${plan} ->> ${at})`);
  const isNamed = (row: string, plan: string, at: number): RawBuilder<boolean> =>
    sql`coalesce('=' || archive.subject_text(${value(row, plan, at)}), '') = ANY (${texts[at]?.texts}::text[])`;
  const isNear = (row: string, plan: string, at: number): RawBuilder<boolean> => {
    const folded = foldedSql(`btrim(${row} ->> (${plan} ->> ${at}), E' \\t\\r\\n')`, columns[at]?.typed.join("") ?? "");
    const forms = bare[at]?.length ? [folded, `translate(${folded}, '${PUNCTUATION}', '')`] : [folded];
    const matches = forms.map((form) => sql`${sql.raw(form)} = ANY (${wanted[at]?.near}::text[])`);
    return sql`jsonb_typeof(${value(row, plan, at)}) = 'string' AND (${sql.join(matches, sql` OR `)})`;
  };
  const holds = (row: string, plan: string): RawBuilder<boolean> => {
    const parts = columns.map((_, at) => sql`(${isNamed(row, plan, at)} OR ${isNear(row, plan, at)})`);
    return sql`(${sql.ref(plan)} IS NOT NULL AND ${sql.ref(row)} IS NOT NULL AND ${sql.join(parts, sql` AND `)}) IS TRUE`;
  };
  const names = columns.map(({ name }) => name);
  await findErasing(
    transaction,
    batches,
    bySchema(protection, (side) => namesIn(protection, names, renamesSeen, side)),
    {
      kept: sql`SELECT CASE WHEN coalesce(before, after) IS NOT NULL THEN x.key END,
          CASE WHEN before IS NOT NULL AND after IS NOT NULL THEN x.before ELSE before END AS before, after
        FROM (SELECT CASE WHEN NOT ${holds("x.whole", "plan.before")} THEN x.whole END AS before,
          CASE WHEN NOT ${holds("x.after", "plan.after")} THEN x.after END AS after OFFSET 0) sides`,
      where: sql`(kept.before IS NULL, kept.after IS NULL) <> (x.before IS NULL, x.after IS NULL)`,
    },
  );

  const others: OtherSpelling[] = [];
  for (const [at, { name, hashedVariants }] of columns.entries()) {
    const rows = await rowsOf(
      transaction,
      sql<{ value: string }>`
       SELECT DISTINCT stored ->> (plan ->> ${at}::integer) AS value FROM erasing,
         LATERAL (VALUES (old_before, before, before_plan), (old_after, after, after_plan)) sides(stored, kept, plan)
       WHERE stored IS NOT NULL AND kept IS NULL AND NOT ${isNamed("stored", "plan", at)} ORDER BY 1`,
    );
    others.push(...rows.map(({ value }) => ({ column: name, value: hashedVariants.get(value) ?? value })));
  }
  return others;
}

/** The subject with these spellings too, if each is its column's only one and only adds spaces at the end. */
export function withPadding(subject: Subject, others: OtherSpelling[]): Subject | null {
  const isPadding = ({ column, value }: OtherSpelling): boolean =>
    others.filter((other) => other.column === column).length === 1 &&
    subject.columns.some(({ name, typed }) => name === column && typed.includes(value.replace(/ +$/, "")));
  if (others.length === 0 || !others.every(isPadding)) return null;
  const columns = subject.columns.map((column) => {
    const value = others.find((other) => other.column === column.name)?.value;
    if (value === undefined) return column;
    const hashes = [...column.hashedVariants].flatMap(([hash, spelling]) => (spelling === value ? hash : []));
    const stored = [...hashes, ...(column.isText ? [value] : [])];
    return { ...column, forms: [...column.forms, ...stored.map((form) => JSON.stringify(form))] };
  });
  return { ...subject, columns };
}

/** Versions with rows that neither these columns nor an earlier erasure of the same values could search. */
export function unsearchedVersions(
  protection: Protection,
  batches: StoredBatch[],
  { columns, renamesSeen }: Subject,
  digests: string[],
): Unsearched[] {
  const ways = [
    { columns: columns.map(({ name }) => name), renamesSeen },
    ...protection.erasures.subjects.filter((erased) => erased.digests.some((digest) => digests.includes(digest))),
  ];
  const isSearched = bySchema(protection, (side) =>
    ways.some((way) => namesIn(protection, way.columns, way.renamesSeen, side)),
  );
  const sides = batches.flatMap((batch) =>
    [batch.before ?? [], batch.after ?? []].flat().map((side) => ({ batch, side })),
  );
  const searched = new Set(sides.filter(({ side }) => isSearched(side)).map(({ side }) => side.schema));
  const common = new Set([...searched].flatMap(({ fields }) => fields.map(({ name }) => name)));
  const runs: Unsearched[] = [];
  let isOpen = false;
  for (const { batch, side } of sides) {
    const open = isOpen ? runs.at(-1) : undefined;
    isOpen = !isSearched(side);
    if (!isOpen) continue;
    if (open?.generation === batch.generation) open.last = batch.version;
    else {
      const names = side.schema.fields.filter((field) => canIdentify(protection, field));
      const own = names.filter(({ name }) => !common.has(name));
      const instead = (own.length > 0 ? own : names).map(({ name }) => name);
      runs.push({ generation: batch.generation, version: batch.version, last: batch.version, instead });
    }
  }
  return runs;
}

/**
 * Whether versions are held up for lacking a column that subjects were erased by, and have these columns. Those
 * subjects' rows are gone, so no stored row can confirm what they are called by these.
 */
export function standsInForLostColumn(
  protection: Protection,
  { columns, renamesSeen }: Subject,
  versions: BatchSide[],
): boolean {
  const named = { columns: columns.map(({ name }) => name), renamesSeen };
  return versions.some((at) => {
    try {
      protection.subjectsIn(at.schema, at);
      return false;
    } catch (error) {
      if (!(error instanceof AuditError)) throw error;
      return protection.placesOf(named, at.schema, at) !== null;
    }
  });
}

/** The updates that made a row the subject's, or someone else's. Their other side stays. */
export async function halvedUpdates(transaction: Transaction): Promise<{ count: number; first: number; last: number }> {
  return onlyRow(
    transaction,
    sql<{ count: number; first: number; last: number }>`
    SELECT count(*), min(c.version) AS first, max(c.version) AS last FROM erasing JOIN archive.commits c ON c.id = commit_id
    WHERE op = 'u' AND (before IS NULL) <> (after IS NULL)`,
  );
}

/** Of these values, those that a row which is not the subject's holds too. They identify no one. */
export async function sharedValues(transaction: Transaction, tableId: number, values: string[]): Promise<Set<string>> {
  if (values.length === 0) return new Set();
  const rows = await rowsOf(
    transaction,
    sql<{ text: string }>`
     SELECT DISTINCT text FROM archive.commits c JOIN archive.batches b ON b.commit_id = c.id,
       LATERAL (SELECT * FROM archive.stored_changes WHERE (batch_id, period) = (b.id, b.period) OFFSET 0) x,
       LATERAL (VALUES (x.before), (x.after)) sides(stored),
       jsonb_path_query(stored, 'strict $.** ? (@.type() == "string" || @.type() == "number")') leaf,
       LATERAL (SELECT archive.subject_text(leaf)) texts(text)
     WHERE c.table_id = ${tableId} AND text IN (SELECT jsonb_array_elements_text(${jsonb(values)}))
       AND NOT EXISTS (SELECT FROM erasing e WHERE (e.batch_id, e.seq) = (x.batch_id, x.seq))`,
  );
  return new Set(rows.map(({ text }) => text));
}
