// The ways in which one value may be written. A hash hides them all, so they have to be guessed.
import { canonicalNumber } from "./json-text.js";
import { essenceOf, isTelling } from "./known-values.js";

const MOST_LETTERS = 12;
const MOST_WORDS = 6;
const PADDINGS = [" ", "  ", "\t", "\n", "\r\n", "\u00a0"];
/** A CHAR(n) is looked for with its padding up to this length, since not every source tells that type. */
const LONGEST_CHAR = 64;
/** How identity, phone and card numbers are usually grouped. */
const DIGIT_GROUPS = [
  /^(\d{3})(\d{2})(\d{4})$/,
  /^(\d{3})(\d{3})(\d{3,4})$/,
  /^(\d{6}|\d{8})(\d{4})$/,
  /^(\d{4})(\d{4})(\d{4})(\d{4})$/,
];
/** A hashed value is looked for in runs of up to this many words or numbers. */
const LONGEST_RUN = 10;

/** A part of a text, and a value that it may stand for, as a row would spell it. */
export interface Reading {
  written: string;
  value: string;
}

/** The spellings of a text key that are tried under a hash: other cases, spaces around it, and other punctuation. */
export function keySpellings(typed: string): string[] {
  const text = typed.trim();
  const words = text.split(/(?<=\P{L})(?=\p{L})/u);
  const letters = text.split(/(?<=.)(?=\p{L})/su);
  const usual = [
    ...usualSpellings(text),
    ...["NFC", "NFD"].flatMap((form) => usualCases(text.normalize(form))),
    ...(words.length <= MOST_WORDS ? combinations(words.map(usualCases)) : []),
  ];
  const padded = usual.flatMap((form) => PADDINGS.flatMap((pad) => [pad + form, form + pad, pad + form + pad]));
  const anyCase =
    letters.length <= MOST_LETTERS ? combinations(letters.map((part) => [part.toLowerCase(), part.toUpperCase()])) : [];
  return [...new Set([...usual, ...padded, ...usualSpellings(text).flatMap(charPaddings), ...anyCase])].filter(
    (other) => other !== typed,
  );
}

/** The numbers and times of a text, which a row spells in its own way: `98,765.40` is 98765.4 there. */
export function typedReadings(text: string): Reading[] {
  const numbers = [...text.matchAll(/(?<![\d#])\d{1,40}(?:,\d{3}(?!\d))*(?:\.\d{1,40})?(?:E[+-]?\d{1,2})?(?!\d)/gi)]
    // The commas may also be those of a list.
    .flatMap(([written]) => [written, ...written.split(",")])
    .flatMap((written) => {
      const value = canonicalNumber(written.replaceAll(",", ""));
      return [value, `-${value}`].map((signed) => ({ written, value: signed }));
    });
  const times = [...text.matchAll(/(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.(\d{1,6}))?/g)].flatMap(
    ([written, date, time, fraction = ""]) =>
      ["", "Z"].map((zone) => ({ written, value: `${date}T${time}.${fraction.padEnd(6, "0")}${zone}` })),
  );
  return [...numbers, ...times];
}

/** Every run of a text's words, in the usual spellings. */
export function* guessedReadings(text: string): Generator<Reading> {
  const words = [...text.matchAll(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{M}]+|\p{N}+/gu)];
  for (const [first, { index: start }] of words.entries()) {
    for (const { 0: word, index } of words.slice(first, first + LONGEST_RUN)) {
      const end = index + word.length;
      const written = text.slice(start, end);
      for (const value of usualSpellings(written)) yield { written, value };
      // As in "+1 555 0100", "(555) 0100" and "Acme Inc.".
      if (/[+(-]/.test(text.charAt(start - 1))) yield { written, value: text.slice(start - 1, end) };
      if (/[.)=]/.test(text.charAt(end))) yield { written, value: text.slice(start, end + 1) };
    }
  }
}

function usualSpellings(text: string): string[] {
  const cases = usualCases(text);
  if (!/\d/.test(text) || /\p{L}{4}/u.test(text) || !isTelling(text)) return cases;
  const bare = essenceOf(text);
  const groups = [text.match(/[\p{L}\p{N}]+/gu), ...DIGIT_GROUPS.map((form) => form.exec(bare)?.slice(1))];
  const joined = groups.flatMap((parts) => (parts ? ["-", " ", "."].map((between) => parts.join(between)) : []));
  return [...new Set([...cases, bare, bare.toUpperCase(), ...joined])];
}

export function usualCases(text: string): string[] {
  const lower = text.toLowerCase();
  const upper = (letter: string): string => letter.toUpperCase();
  const titled = lower.replace(/(?<![\p{L}\p{N}])\p{L}/gu, upper);
  return [...new Set([text, lower, upper(text), titled, lower.replace(/^\p{L}/u, upper)])];
}

function combinations(choices: string[][]): string[] {
  return choices.reduce((all, parts) => all.flatMap((start) => parts.map((part) => start + part)), [""]);
}

function charPaddings(text: string): string[] {
  const room = Math.max(0, LONGEST_CHAR - Array.from(text).length);
  return Array.from({ length: room }, (_, more) => text + " ".repeat(more + 1));
}
