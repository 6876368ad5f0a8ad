// Variants that arrive as JSON: from a warehouse, or back from the archive.
import { isLosslessNumber, parse } from "lossless-json";
import { canonicalNumber, encodeStringBytes, stringEnd } from "../model/json-text.js";
import { marked } from "./variant-marks.js";
import { ofDouble, ofFloat, ofObject, ofString, wholeVariant } from "./variant-values.js";

// eslint-disable-next-line no-control-regex -- they enclose a mark
const TOKEN = /["[\]{}]|\x02\w+\x03|[^\s"[\]{},:]+/g;
const SPELLED_AS_STRINGS = new Set(["binary", "date", "time", "timestamp", "timestamp_ntz", "uuid"]);

/**
 * The staged text of a variant as Spark prints it. `types` has Spark's type of each value that is no object or array,
 * in the order of the text and each followed by a semicolon. It may be empty if they are all JSON's own.
 */
export function canonicalJson(json: string, types: string): string {
  const leafTypes = types.toLowerCase().split(";");
  let leaves = 0;
  const text = fold<string>(json, {
    leaf: (token) => leaf(token, leafTypes[leaves++]?.replace(/\(.*/, "") ?? ""),
    marked,
    array: (elements) => `[${elements.join(",")}]`,
    object: (members) => ofObject(members.map(([name, member]) => [Buffer.from(name), member])),
  });
  if (types && leaves !== leafTypes.length - 1) throw new RangeError("the variant's types are not its own");
  return wholeVariant(text);
}

export class Marked {
  constructor(
    readonly mark: string,
    readonly value: unknown,
  ) {}
}

/** A staged variant as `lossless-json` would parse it, with a `Marked` around each value that has a mark. */
export function parseStaged(staged: string): unknown {
  return fold<unknown>(staged, {
    leaf: (token) => parse(token),
    marked: (mark, value) => new Marked(mark, value),
    array: (elements) => elements,
    object: (members) => Object.fromEntries(members),
  });
}

interface Builder<T> {
  leaf(token: string): T;
  marked(mark: string, value: T): T;
  array(elements: T[]): T;
  object(members: [name: string, value: T][]): T;
}

/** In the order of the text, which a parser's objects would not keep. */
function fold<T>(json: string, build: Builder<T>): T {
  TOKEN.lastIndex = 0;
  function next(): string {
    const found = TOKEN.exec(json);
    if (!found) throw new RangeError("the variant is cut short");
    if (found[0] === '"') TOKEN.lastIndex = stringEnd(json, found.index);
    return json.slice(found.index, TOKEN.lastIndex);
  }
  function read(token: string): T {
    if (token === "[") {
      const elements: T[] = [];
      for (let first = next(); first !== "]"; first = next()) elements.push(read(first));
      return build.array(elements);
    }
    if (token.startsWith("\x02")) return build.marked(token.slice(1, -1), read(next()));
    if (token !== "{") return build.leaf(token);
    const members: [string, T][] = [];
    for (let name = next(); name !== "}"; name = next()) members.push([stringOf(name), read(next())]);
    return build.object(members);
  }
  return read(next());
}

function leaf(token: string, type: string): string {
  const isString = token.startsWith('"');
  // Java may print more digits than it needs.
  if (type === "double") return ofDouble(Number(isString ? stringOf(token) : token));
  if (type === "float") return ofFloat(Math.fround(Number(isString ? stringOf(token) : token)));
  if (SPELLED_AS_STRINGS.has(type)) return marked(type, token);
  if (isString) return ofString(Buffer.from(stringOf(token)));
  return /^[-\d]/.test(token) ? canonicalNumber(token) : token;
}

function stringOf(token: string): string {
  return JSON.parse(token) as string;
}

/** The staged text of a parsed variant. One from the archive has no marks. */
export function canonicalValue(value: unknown): string {
  if (value instanceof Marked) return marked(value.mark, canonicalValue(value.value));
  if (typeof value === "string") return encodeStringBytes(Buffer.from(value));
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(canonicalValue).join(",")}]`;
  if (isLosslessNumber(value) && typeof value.value === "string") return canonicalNumber(value.value);
  return ofObject(Object.entries(value).map(([name, member]) => [Buffer.from(name), canonicalValue(member)]));
}
