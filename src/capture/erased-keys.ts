// Finding erased subjects' keys in a later commit's text. Only their digests are kept, so its words are tried as guesses.
import { createHash } from "node:crypto";
import type { ErasedSubjects } from "../archive/privacy/erasures.js";
import { keyedHash } from "../model/keyed-hash.js";
import { isTelling } from "../model/known-values.js";
import { wordsOf } from "../model/predicates.js";
import { guessedReadings } from "../model/spellings.js";

/** A longer text would take seconds to try, so all of it counts as a key. */
const LONGEST_TEXT = 32_768;

/** Each of a backlog's texts is tried against the same thousands of digests. */
const digestSets = new WeakMap<string[], Set<string>>();

/** The keys that `text` holds, of the subjects that were erased by one column. */
export function erasedKeysIn(text: string, subjects: ErasedSubjects[], maskKey: string | undefined): string[] {
  const bySingleColumn = subjects.filter(({ columns }) => columns.length === 1);
  if (bySingleColumn.length === 0) return [];
  if (text.length > LONGEST_TEXT) return [text];
  const readings = [...guessedReadings(text)];
  return bySingleColumn.flatMap(({ columns: [column = ""], hashed: [isHashed], salt, digests }) => {
    const known = digestSets.get(digests) ?? new Set(digests);
    digestSets.set(digests, known);
    const namesColumn = wordsOf(text).includes(column.toLowerCase());
    const isErased = (guess: string): boolean => {
      // With no key to check it by, any guess could be right.
      if (isHashed && !maskKey) return true;
      const stored = isHashed && maskKey ? keyedHash(maskKey, guess) : guess;
      const spelled = `${salt},${Buffer.from(stored).toString("hex")}`;
      return known.has(createHash("sha256").update(spelled).digest("hex"));
    };
    return readings.flatMap(({ written, value }) =>
      (namesColumn || isTelling(value)) && isErased(value) ? written : [],
    );
  });
}
