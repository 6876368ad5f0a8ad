// Postgres's text for a value, as JSON or as a cell. Numbers are never parsed, so none is rounded.
import { parse as parseArray } from "postgres-array";

const [BOOLEAN, TEXT, TIMESTAMPTZ] = [16, 25, 1184];
const NUMBERS = new Set([20, 21, 23, 26, 700, 701, 1700]);
const JSON_TYPES = new Set([114, 3802]);
/** Array types, and their elements'. */
const ELEMENTS = new Map([
  [1000, BOOLEAN],
  [1003, TEXT],
  [1005, 21],
  [1007, 23],
  [1009, TEXT],
  [1015, TEXT],
  [1016, 20],
  [1021, 700],
  [1022, 701],
  [1185, TIMESTAMPTZ],
  [1231, 1700],
  [199, 114],
  [3807, 3802],
]);

export function isNumber(type: number): boolean {
  return NUMBERS.has(type);
}

export function asJson(value: string | null, type: number): string {
  if (value === null) return "null";
  if (JSON_TYPES.has(type)) return type === 114 ? value.replace(/[\r\n]/g, " ") : value;
  if (NUMBERS.has(type) && /\d/.test(value)) return value;
  if (type === BOOLEAN) return String(value === "t");
  const elementType = ELEMENTS.get(type);
  if (elementType === undefined) return JSON.stringify(asCell(value, type));
  const element = (item: unknown): string =>
    Array.isArray(item) ? `[${item.map(element).join(", ")}]` : asJson(item as string | null, elementType);
  return element(parseArray(value));
}

export function asCell(value: string, type: number): string {
  if (type === BOOLEAN || ELEMENTS.has(type)) return asJson(value, type);
  const time = type === TIMESTAMPTZ ? /^(\S+) (\d\d:\d\d:\d\d)\.?(\d*)\+00$/.exec(value) : null;
  return time ? `${time[1]}T${time[2]}.${time[3]?.padEnd(6, "0")}Z` : value;
}
