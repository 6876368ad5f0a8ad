// Walks the text of a commit that can hold values: its parameters, its user metadata and its raw entry.
import { isLosslessNumber, parse, stringify } from "lossless-json";
import type { HistoryEntry } from "./history.js";
import { storableEntry } from "./storable-entry.js";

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

/** What stands in for text that may not be stored. */
export const REDACTED_TEXT = "[redacted]";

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

/** The entry with any text in its metrics redacted. They are figures, unless a writer has put something else there. */
export function withFiguresOnly<Entry extends Pick<HistoryEntry, "raw"> & { metrics?: string | null }>(
  entry: Entry,
): Entry {
  const figures = (value: unknown): unknown =>
    mapMembers(value, figures) ??
    mapScalar(value, (text) => {
      if (/^[[{]/.test(text) && isJson(text)) return rewritten(text, figures);
      return /^(true|false|null|NaN)$/.test(text) || Number.isFinite(Number(text)) ? text : REDACTED_TEXT;
    });
  const inEntry = (value: unknown): unknown =>
    mapMembers(value, (member, name) => (name === "operationMetrics" ? figures(member) : member)) ?? value;
  const { raw, metrics } = entry;
  return { ...entry, raw: raw && rewritten(raw, inEntry), ...(metrics && { metrics: rewritten(metrics, figures) }) };
}

/** Every string that `scrubCommit` would ask about, by what it is. */
export function textsOf(commit: CommitText): Record<keyof Scrubber, string[]> {
  const texts = { expression: new Set<string>(), parameter: new Set<string>(), note: new Set<string>() };
  const collect = (kind: keyof Scrubber) => (text: string) => (texts[kind].add(text), text);
  scrubCommit(commit, { expression: collect("expression"), parameter: collect("parameter"), note: collect("note") });
  return { expression: [...texts.expression], parameter: [...texts.parameter], note: [...texts.note] };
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
    // What is nested very deeply would exhaust the stack when it is walked.
    return storableEntry(text) === text;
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
