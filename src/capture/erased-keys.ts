// Finding erased subjects' keys in a later commit's text. Only their digests are kept, so its words are tried as guesses.
import { createHash, createHmac } from "node:crypto";
import type { ErasedSubjects } from "../archive/erasure/erasures.js";
import { isTelling } from "../model/known-values.js";
import { wordsOf } from "../model/predicates.js";

/** A key is looked for in runs of up to this many words. A UUID has five. */
const LONGEST_KEY_WORDS = 8;
/** A longer text would take seconds to try, so all of it counts as a key. */
const LONGEST_TEXT = 65_536;

/** The keys that `text` holds, of the subjects that were erased by one column. */
export function erasedKeysIn(text: string, subjects: ErasedSubjects[], maskKey: string | undefined): string[] {
  const bySingleColumn = subjects.filter(({ columns }) => columns.length === 1);
  if (bySingleColumn.length === 0) return [];
  if (text.length > LONGEST_TEXT) return [text];
  const guesses = [...guessesFrom(text)];
  return bySingleColumn.flatMap(({ columns: [column = ""], hashed: [isHashed], salt, digests }) => {
    const known = new Set(digests);
    const namesColumn = wordsOf(text).includes(column.toLowerCase());
    const isErased = (guess: string): boolean => {
      // With no key to check it by, any guess could be right.
      if (isHashed && !maskKey) return true;
      const stored = isHashed && maskKey ? createHmac("sha256", maskKey).update(guess).digest("hex") : guess;
      const spelled = `${salt},${Buffer.from(stored).toString("hex")}`;
      return known.has(createHash("sha256").update(spelled).digest("hex"));
    };
    return guesses.filter((guess) => (namesColumn || isTelling(guess)) && isErased(guess));
  });
}

function guessesFrom(text: string): Set<string> {
  const words = [...text.matchAll(/[\p{L}\p{M}\p{N}]+/gu)];
  const guesses = new Set<string>();
  words.forEach(({ index }, first) => {
    // As in a phone number, or a negative one.
    const starts = /[+(@-]/.test(text[index - 1] ?? "") ? [index, index - 1] : [index];
    for (const last of words.slice(first, first + LONGEST_KEY_WORDS)) {
      for (const start of starts) {
        for (const spelling of spellingsOf(text.slice(start, last.index + last[0].length))) guesses.add(spelling);
      }
    }
  });
  return guesses;
}

function spellingsOf(run: string): string[] {
  const lower = run.toLowerCase();
  const title = lower.replace(/(?<![\p{L}\p{M}])\p{L}/gu, (letter) => letter.toUpperCase());
  const digits = /\p{L}/u.test(run) ? "" : run.replace(/\D/g, "");
  const asSsn = digits.replace(/^(\d{3})(\d\d)(\d{4})$/, "$1-$2-$3");
  return [run, lower, run.toUpperCase(), title, digits, asSsn].filter(Boolean);
}
