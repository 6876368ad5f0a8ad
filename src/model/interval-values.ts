// Values of Delta's interval types, which are counts of months or of microseconds.
import { intervalUnit } from "./schema.js";

const MICROSECONDS = { day: 86_400_000_000n, hour: 3_600_000_000n, minute: 60_000_000n, second: 1_000_000n };
const SIZES: Record<string, bigint> = { year: 12n, month: 1n, ...MICROSECONDS };
const FIELDS = { months: ["year", "month"], microseconds: Object.keys(MICROSECONDS) };
const ISO = {
  months: /^P(?=.)(?:(-?\d+)Y)?(?:(-?\d+)M)?$/i,
  microseconds: /^P(?=.)(?:(-?\d+)D)?(?:T(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?\d+(?:\.\d{1,6})?)S)?)?$/i,
};
const LITERAL = /^INTERVAL\s+([+-]?)\s*'([^']*)'\s+(\w+(?:\s+TO\s+\w+)?)$/i;

/** Reads the row encoding, a literal such as `INTERVAL '1-6' YEAR TO MONTH`, or just its `1-6`. `null` if it is none. */
export function intervalCount(text: string, type: string): bigint | null {
  const unit = intervalUnit(type);
  if (!unit) return null;
  const iso = ISO[unit].exec(text);
  if (iso) return sum(FIELDS[unit], iso.slice(1));
  const [, outerSign, body = text, range = type.slice("interval ".length)] = LITERAL.exec(text) ?? [];
  const [first = "", last = first] = range.toLowerCase().split(/\s+to\s+/);
  const fields = FIELDS[unit].slice(FIELDS[unit].indexOf(first), FIELDS[unit].indexOf(last) + 1);
  const parts = body.replace(/^[+-]/, "").split(unit === "months" ? "-" : /[ :]/);
  const isAmount = (part: string, at: number): boolean =>
    (fields[at] === "second" ? /^\d+(\.\d{1,6}0*)?$/ : /^\d+$/).test(part);
  if (fields[0] !== first || parts.length !== fields.length || !parts.every(isAmount)) return null;
  return (outerSign === "-") === body.startsWith("-") ? sum(fields, parts) : -sum(fields, parts);
}

function sum(fields: string[], amounts: (string | undefined)[]): bigint {
  return fields.reduce((total, field, at) => {
    const [whole = "", fraction = ""] = (amounts[at] ?? "0").split(".");
    const millionths = BigInt(whole + fraction.padEnd(6, "0").slice(0, 6));
    return total + (millionths * (SIZES[field] ?? 0n)) / 1_000_000n;
  }, 0n);
}

/** The row encoding, as `src/rows/encode.ts` writes it: ISO 8601, with every part, and a sign on each that is not 0. */
export function intervalText(count: bigint, type: string): string {
  if (intervalUnit(type) === "months") return `P${count / 12n}Y${count % 12n}M`;
  const { day, hour, minute, second } = MICROSECONDS;
  const rest = (count < 0n ? -count : count) % minute;
  const seconds = `${count % minute < 0n ? "-" : ""}${rest / second}.${String(rest % second).padStart(6, "0")}`;
  return `P${count / day}DT${(count % day) / hour}H${(count % hour) / minute}M${seconds}S`;
}
