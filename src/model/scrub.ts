// Takes values out of a commit's parameters. Spark prints a predicate's strings with no quotes, so literals can't be
// picked out: what is known to be harmless stays, and everything else goes.
import { isLosslessNumber, parse, stringify } from "lossless-json";
import type { HistoryEntry } from "./history.js";
import { columnPaths, type Masks } from "./masks.js";
import type { Schema } from "./schema.js";

export type CommitText = Pick<HistoryEntry, "userMetadata" | "parameters" | "raw">;

/** Each returns what may be stored of one string. */
export interface Scrubber {
  expression(text: string): string;
  /** Any other parameter. */
  parameter(text: string): string;
  /** User metadata, and whatever else a writer adds to the entry. */
  note(text: string): string;
}

const EXPRESSION = /predicate|where|expr|condition|filter|replaceOn|constraints\./i;
/** These hold no values, and capture reads some of them. */
const STRUCTURAL =
  /^(mode|outputMode|actionType|version|timestamp|(old|new)ColumnPath|columns?|position|(partition|cluster|zOrder)By|epochId|batchId|queryId|delta\.(?!constraints\.).*)$/;
const WHO_AND_WHEN =
  /^(version|readVersion|timestamp|inCommitTimestamp|operation|operationMetrics|user(Id|Name)|job|notebook|clusterId|(queryHistoryS|s)tatementId|isolationLevel|engineInfo|clientVersion|txnId)$/;
const KEYWORDS = new Set(
  "and or not in inset is null isnull isnotnull like rlike between cast as case when then else end".split(" "),
);
const TOKEN = /'[^']*'|[\p{L}\p{N}_]+(?:#\d+L?)?|[^]/gu;
const NAME = /^[\p{L}_]/u;
const SPARK_ID = /#\d+L?/g;

export function scrubCommit<Commit extends CommitText>(commit: Commit, scrubber: Scrubber): Commit {
  const parameters = (value: unknown): unknown => scrubParameters(value, false, scrubber);
  const notes = (value: unknown): unknown =>
    mapMembers(value, notes) ?? mapScalar(value, (text) => scrubber.note(text));
  const entry = (value: unknown): unknown =>
    mapMembers(value, (member, name) => {
      if (name === "operationParameters") return parameters(member);
      return WHO_AND_WHEN.test(name) ? member : notes(member);
    }) ?? notes(value);
  return {
    ...commit,
    userMetadata: commit.userMetadata && scrubber.note(commit.userMetadata),
    parameters: commit.parameters && rewritten(commit.parameters, parameters),
    raw: commit.raw && rewritten(commit.raw, entry),
  };
}

function scrubParameters(value: unknown, inExpression: boolean, scrubber: Scrubber): unknown {
  const inner = (member: unknown, name = ""): unknown =>
    STRUCTURAL.test(name) ? member : scrubParameters(member, inExpression || EXPRESSION.test(name), scrubber);
  return (
    mapMembers(value, inner) ??
    mapScalar(value, (text) => {
      // Lists and maps are written as JSON inside a string.
      if (/^[[{]/.test(text) && isJson(text)) return rewritten(text, inner);
      return inExpression ? scrubber.expression(text) : scrubber.parameter(text);
    })
  );
}

/** The text itself where nothing changes. */
function rewritten(json: string, rewrite: (value: unknown) => unknown): string {
  const value = parse(json, null, { onDuplicateKey: ({ newValue }) => newValue });
  const result = stringify(rewrite(value)) ?? "null";
  return result === stringify(value) ? json : result;
}

function isJson(text: string): boolean {
  try {
    parse(text);
    return true;
  } catch {
    return false;
  }
}

function mapMembers(value: unknown, map: (member: unknown, name: string) => unknown): object | undefined {
  if (typeof value !== "object" || value === null || isLosslessNumber(value)) return undefined;
  if (Array.isArray(value)) return value.map((element) => map(element, ""));
  return Object.fromEntries(Object.entries(value).map(([name, member]) => [name, map(member, name)]));
}

function mapScalar(value: unknown, map: (text: string) => string): unknown {
  if (typeof value !== "string" && !isLosslessNumber(value)) return value;
  const mapped = map(value.toString());
  return mapped === value.toString() ? value : mapped;
}

/** Reads predicates by the names of a table's columns. */
export class Predicates {
  private readonly paths: string[];
  private readonly names: Set<string>;

  constructor(schemas: Schema[]) {
    this.paths = [...new Set(schemas.flatMap((schema) => columnPaths(schema)))];
    this.names = new Set(this.paths.flatMap(wordsOf));
  }

  /** `(ssn#12 = 123-45-6789)` becomes `(ssn#12 = ?)`. */
  withoutLiterals(text: string): string {
    if (/^(true|false|)$/.test(text)) return text;
    const tokens = (text.match(TOKEN) ?? []).map((token) => {
      const word = token.replace(SPARK_ID, "").toLowerCase();
      return /^[\s()=<>!,.`]$/.test(token) || KEYWORDS.has(word) || (NAME.test(word) && this.names.has(word))
        ? token
        : "?";
    });
    // The dot between an alias and a column stays.
    return tokens.join("").replace(/\?(?:[\s?]|\.(?![\p{L}_`]))*/gu, (run) => `?${run.slice(run.trimEnd().length)}`);
  }

  /** Scrubs each predicate that names a masked column, or a column that is not known to be unmasked. */
  scrubberFor(masks: Masks): Scrubber {
    const masked = this.paths.filter((path) => masks.kindOf([path]) !== null);
    // A struct can be compared whole, so its name counts as its masked field's does.
    const secret = new Set(masked.flatMap((path) => masks.aliases(path)).flatMap(wordsOf));
    const namesASecret = (text: string): boolean =>
      wordsOf(text).some((word) => secret.has(word) || masks.kindOf([word]) !== null);
    const isPlain = (text: string): boolean => {
      const columns = columnsIn(text);
      return columns.length > 0 && columns.every((name) => this.names.has(name)) && !namesASecret(text);
    };
    return {
      expression: (text) => (isPlain(text) ? text : this.withoutLiterals(text)),
      parameter: (text) => (namesASecret(text) ? this.withoutLiterals(text) : text),
      note: (text) => text,
    };
  }
}

/** Spark marks each column with an id. Elsewhere, it is any name outside quotes that is no function and no alias. */
function columnsIn(text: string): string[] {
  const tokens = text.toLowerCase().match(TOKEN) ?? [];
  if (/#\d/.test(text)) return tokens.filter((token) => token.includes("#")).map((token) => token.split("#")[0] ?? "");
  const isCalled = (index: number): boolean => ["(", "."].includes(tokens[index + 1] ?? "");
  return tokens.filter(
    (token, index) => NAME.test(token) && !KEYWORDS.has(token) && !/^(true|false)$/.test(token) && !isCalled(index),
  );
}

function wordsOf(text: string): string[] {
  return text.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];
}
