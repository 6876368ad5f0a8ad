// A history entry may hold any JSON, and jsonb does not take it all. What it would refuse is archived as text, since
// one such entry would otherwise fail every poll of its table.
import { createHash } from "node:crypto";
import { jsonMembers } from "./json-members.js";
import { stringEnd } from "./json-text.js";

/** Well short of where Postgres, or a parser in JavaScript, runs out of stack. */
const DEEPEST = 500;
/** Postgres's limits on `numeric`. */
const [MOST_WHOLE_DIGITS, MOST_FRACTION_DIGITS] = [131_072, 16_383];
/** Postgres prints a number with no exponent, so a few bytes can stand for many. */
const MOST_DIGITS_IN_ALL = 10_000_000;
/** jsonb holds 256 MB, and an entry's parameters are sent twice. */
const MOST_BYTES = 100 * 2 ** 20;
const BYTES_PER_VALUE = 16;
const LARGE_BYTES = 2 ** 20;
const KEPT_CHARACTERS = 1000;

const OPENING = /["[\]{}]|true|false|null|-?\d[\d.eE+-]*/g;

/** The same JSON, with each number that is out of range, and each part that is too deep or too large, as a string. */
export function storableEntry(json: string): string {
  const whole = withinLimits(json);
  if (whole.bytes <= MOST_BYTES) return whole.json;
  const members = json.startsWith("{") ? [...jsonMembers(json)] : [];
  const shortened = members.map(
    ([name, value]) => `${JSON.stringify(name)}:${value.length > LARGE_BYTES ? abridged(value) : value}`,
  );
  const rest = withinLimits(`{${shortened.join(",")}}`);
  return members.length > 0 && rest.bytes <= MOST_BYTES ? rest.json : abridged(json);
}

function abridged(json: string): string {
  const digest = createHash("sha256").update(json).digest("hex");
  return JSON.stringify(`${json.slice(0, KEPT_CHARACTERS)}… (${Buffer.byteLength(json)} bytes, SHA-256 ${digest})`);
}

/** `bytes` is the most that it takes as jsonb. */
function withinLimits(json: string): { json: string; bytes: number } {
  let [result, copied] = ["", 0];
  const quote = (from: number, to: number): void => {
    result += json.slice(copied, from) + JSON.stringify(json.slice(from, to));
    copied = to;
  };
  let [depth, tooDeepFrom, values, digits] = [0, 0, 0, 0];
  OPENING.lastIndex = 0;
  for (let found = OPENING.exec(json); found; found = OPENING.exec(json)) {
    const [token] = found;
    values++;
    if (token === '"') OPENING.lastIndex = stringEnd(json, found.index);
    else if (token === "[" || token === "{") {
      if (depth++ === DEEPEST) tooDeepFrom = found.index;
    } else if (token === "]" || token === "}") {
      if (--depth === DEEPEST) quote(tooDeepFrom, found.index + 1);
    } else if (depth <= DEEPEST && (token.length > MOST_FRACTION_DIGITS || /\de/i.test(token))) {
      const printed = digitsOf(token);
      if (digits + printed > MOST_DIGITS_IN_ALL) quote(found.index, OPENING.lastIndex);
      else digits += printed;
    }
  }
  result += json.slice(copied);
  return { json: result, bytes: Buffer.byteLength(result) + values * BYTES_PER_VALUE };
}

/** How many Postgres prints. `Infinity` where it refuses the number. */
function digitsOf(number: string): number {
  const [, whole = "", fraction = "", exponent = "0"] = /^-?(\d+)(?:\.(\d+))?(?:e(.+))?$/i.exec(number) ?? [];
  const [before, after] = [whole.length + Number(exponent), fraction.length - Number(exponent)];
  return before > MOST_WHOLE_DIGITS || after > MOST_FRACTION_DIGITS
    ? Infinity
    : Math.max(0, before) + Math.max(0, after);
}
