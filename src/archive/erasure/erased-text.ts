// What an erasure takes out of free text: commits' predicates and notes, and the notes of the ledger.
import { essenceOf, isTelling, KnownValues } from "../../model/known-values.js";
import { Masks } from "../../model/masks.js";
import { type Predicates, wordsOf } from "../../model/predicates.js";
import { type CommitText, scrubCommit, type Scrubber, textsOf } from "../../model/scrub.js";
import { pagesOf } from "../database/cursor.js";
import type { Transaction } from "../database/database.js";
import type { Place } from "../recording/source-schemas.js";
import { erasedValues } from "./erasing.js";
import type { Protection } from "./protection.js";
import { sharedValues, type Subject } from "./subject-rows.js";

/** Any shorter value, such as a quantity, is in many a text that has nothing to do with the subject. */
const SHORTEST_VALUE_BYTES = 4;
/** Values are looked for this many at a time. */
const VALUES_AT_ONCE = 500_000;

export type StoredText = CommitText & Place & { id: number };

export interface LedgerNote {
  position: number;
  text: string;
  /** It stands in the entry itself, whose hash covers it, so it can't be altered. */
  isSealed: boolean;
}

export interface TextScrubbing {
  ofCommit(id: number): Scrubber;
  /** For the words that people gave ledger entries. */
  note(text: string): string;
}

/** A commit that changed the subject loses all its values. Any other loses only those that identify it. */
export async function subjectScrubbing(
  transaction: Transaction,
  { table, lineage }: Protection,
  predicates: Predicates,
  subject: Subject,
  reason: string,
): Promise<TextScrubbing> {
  const changing = await transaction.query<{ id: number }>(
    "SELECT DISTINCT commit_id AS id FROM erasing WHERE op <> 's'",
  );
  const changedIn = new Set(changing.map(({ id }) => id));
  const typed = subject.columns.flatMap((column) => column.typed);
  const mentioned = await mentionedValues(transaction, table.id, reason, (id) => changedIn.has(id));
  const candidates = mentioned.elsewhere.filter((value) => isLongEnough(value) && !typed.includes(value));
  const shared = await sharedValues(transaction, table.id, candidates);

  const all = new KnownValues([...typed, ...mentioned.inOwn]);
  const identifying = new KnownValues(candidates.filter((value) => !shared.has(value)));
  const keys = subject.columns.map(({ name, typed: values }) => ({
    names: lineage.aliases(name).map(wordsOf),
    values: new KnownValues(values),
    // One part of a key of several, such as a region, is no one's by itself.
    telling: new KnownValues(values.filter((value) => subject.columns.length === 1 && isTelling(value))),
  }));
  const elsewhere = (text: string): string => {
    const words = wordsOf(text);
    const isWholeKey = keys.every(
      ({ names, values }) =>
        values.foundIn(text).length > 0 &&
        (keys.length > 1 || names.some((name) => name.every((word) => words.includes(word)))),
    );
    const left = keys.reduce((rest, key) => (isWholeKey ? key.values : key.telling).removedFrom(rest), text);
    return identifying.removedFrom(left);
  };
  const own = (text: string): string => all.removedFrom(text);
  // Its predicate may have spelled the values in any way, or given a range that they lie in.
  const ofOwn = { expression: (text: string) => predicates.withoutLiterals(text), parameter: own, note: own };
  return {
    ofCommit: (id) => (changedIn.has(id) ? ofOwn : { expression: elsewhere, parameter: elsewhere, note: elsewhere }),
    note: (text) => (text === reason ? new KnownValues(typed).removedFrom(elsewhere(text)) : elsewhere(text)),
  };
}

/** The predicates that name the column lose their literals, and every note loses its values. */
export async function columnScrubbing(
  transaction: Transaction,
  { table, lineage }: Protection,
  predicates: Predicates,
  column: string,
  reason: string,
): Promise<TextScrubbing> {
  const { elsewhere } = await mentionedValues(transaction, table.id, reason, () => false);
  const values = new KnownValues(elsewhere.filter(isLongEnough));
  const note = (text: string): string => values.removedFrom(text);
  const scrubber = { ...predicates.scrubberFor(new Masks({}, lineage.renames), [column]), note };
  return { ofCommit: () => scrubber, note };
}

function isLongEnough(value: string): boolean {
  return Buffer.byteLength(essenceOf(value)) >= SHORTEST_VALUE_BYTES;
}

/** The values that the erasure takes out of rows and that some text holds, by whether that is one of its own commits. */
async function mentionedValues(
  transaction: Transaction,
  tableId: number,
  reason: string,
  isOwn: (commitId: number) => boolean,
): Promise<{ inOwn: string[]; elsewhere: string[] }> {
  const mentioned = { inOwn: new Set<string>(), elsewhere: new Set<string>() };
  const notes = [reason, ...(await ledgerNotes(transaction, tableId)).map(({ text }) => text)];
  async function look(values: string[]): Promise<void> {
    const known = new KnownValues(values);
    const found = { inOwn: new Set<string>(), elsewhere: new Set(notes.flatMap((note) => known.foundIn(note))) };
    for await (const commit of storedTexts(transaction, tableId)) {
      const { expression, parameter, note } = textsOf(commit);
      const texts = isOwn(commit.id) ? [...parameter, ...note] : [...expression, ...parameter, ...note];
      for (const essence of texts.flatMap((text) => known.foundIn(text))) {
        found[isOwn(commit.id) ? "inOwn" : "elsewhere"].add(essence);
      }
    }
    for (const value of values) {
      for (const where of ["inOwn", "elsewhere"] as const) {
        if (found[where].has(essenceOf(value))) mentioned[where].add(value);
      }
    }
  }
  let held: string[] = [];
  for await (const values of erasedValues(transaction)) {
    if (held.push(...values) < VALUES_AT_ONCE) continue;
    await look(held);
    held = [];
  }
  if (held.length > 0) await look(held);
  return { inOwn: [...mentioned.inOwn], elsewhere: [...mentioned.elsewhere] };
}

export function ledgerNotes(transaction: Transaction, tableId: number): Promise<LedgerNote[]> {
  return transaction.query(
    `SELECT position, note AS text, NOT detail ? 'note' AS "isSealed" FROM archive.noted_entries
     WHERE table_id = $1 AND kind NOT IN ('capture', 'baseline') AND note IS NOT NULL ORDER BY position`,
    [tableId],
  );
}

/** The commits that lose something, as they are left. */
export async function* scrubbedCommits(
  transaction: Transaction,
  tableId: number,
  scrubbing: TextScrubbing,
): AsyncGenerator<StoredText> {
  for await (const commit of storedTexts(transaction, tableId)) {
    const left = scrubCommit(commit, scrubbing.ofCommit(commit.id));
    const parts = ["userMetadata", "parameters", "raw"] as const;
    if (parts.some((part) => left[part] !== commit[part])) yield left;
  }
}

async function* storedTexts(transaction: Transaction, tableId: number): AsyncGenerator<StoredText> {
  const sql = `SELECT id, generation, version, user_metadata, parameters, raw FROM archive.commits
    WHERE table_id = $1 ORDER BY generation, version`;
  for await (const { rows } of pagesOf(transaction, sql, [tableId])) {
    for (const [id, generation, version, userMetadata = null, parameters = null, raw = null] of rows) {
      yield { id: Number(id), generation: Number(generation), version: Number(version), userMetadata, parameters, raw };
    }
  }
}
