// The actions of a Delta log that a reader needs, checked and cut down to the fields that we use.
import { createHash, type Hash } from "node:crypto";
import { AuditError } from "../../model/errors.js";

export interface DeletionVector {
  storageType: string;
  pathOrInlineDv: string;
  offset?: number | null;
  sizeInBytes: number;
  cardinality: number;
}

export interface DataFile {
  /** As the log spells it: a URI. */
  path: string;
  size: number;
  partitionValues: Record<string, string | null>;
  deletionVector: DeletionVector | null;
  baseRowId: number | null;
  /** Rows in the file, deleted ones included, if the log says. A statistic, so it may be wrong. */
  numRecords: number | null;
}

export interface FileAction {
  kind: "add" | "remove";
  file: DataFile;
  dataChange: boolean;
}

export interface Metadata {
  id: string;
  schemaString: string;
  partitionColumns: string[];
  configuration: Record<string, string | undefined>;
}

export interface Protocol {
  minReaderVersion: number;
  readerFeatures: string[];
}

/** What a writer says that its commit did. */
export interface Claims {
  operation: string | null;
  parameters: Record<string, unknown>;
  metrics: Record<string, unknown>;
}

export interface Actions {
  files: FileAction[];
  metadata: Metadata | null;
  protocol: Protocol | null;
  sidecars: string[];
  /** The line that holds `commitInfo`, unparsed so that its numbers stay exact. */
  commitInfoLine: string | null;
  claims: Claims;
}

export interface Commit extends Actions {
  fingerprint: string;
}

type Json = Record<string, unknown>;

const NO_PARTITIONS = Object.freeze({});

export function noActions(): Actions {
  return { files: [], metadata: null, protocol: null, sidecars: [], commitInfoLine: null, claims: claimsOf({}) };
}

export function fingerprintOf(bytes: Buffer): string {
  return fingerprintText(createHash("sha256").update(bytes));
}

/** The first lines of a commit file that have this fingerprint, with or without their last line break. */
export function startWith(bytes: Buffer, fingerprint: string | null): Buffer | null {
  const hash = createHash("sha256");
  for (let start = 0, end; (end = bytes.indexOf(10, start)) >= 0; start = end + 1) {
    for (const piece of [bytes.subarray(start, end), "\n"]) {
      if (fingerprintText(hash.update(piece).copy()) === fingerprint) return bytes.subarray(0, end);
    }
  }
  return null;
}

function fingerprintText(hash: Hash): string {
  return `storage:${hash.digest("base64url").slice(0, 24)}`;
}

/** Reads a commit, or a JSON checkpoint. `name` is for the error. */
export function parseLogFile(bytes: Buffer, name: string): Commit {
  const actions = noActions();
  let lines = 0;
  try {
    for (let start = 0; start < bytes.length;) {
      const newline = bytes.indexOf(10, start);
      const end = newline < 0 ? bytes.length : newline;
      const line = bytes.toString("utf8", start, end).trim();
      start = end + 1;
      if (!line) continue;
      lines++;
      addAction(actions, line);
    }
    if (lines > 0) return { ...actions, fingerprint: fingerprintOf(bytes) };
  } catch {
    // The parser's message would quote the line, which can hold values.
  }
  throw new AuditError(
    "corrupt",
    `The log file ${name} is ${lines === 0 ? "empty" : `half-written or corrupt at line ${lines}`}. If a writer is still at work, this clears by itself; otherwise restore the file from a backup.`,
  );
}

/** Throws where the action is malformed. Kinds of action that we don't know are ignored, as the protocol asks. */
export function addAction(actions: Actions, line: string): void {
  const { add, remove, metaData, protocol, sidecar, commitInfo } = object(JSON.parse(line));
  if (add) actions.files.push(fileAction("add", object(add)));
  if (remove) actions.files.push(fileAction("remove", object(remove)));
  if (sidecar) actions.sidecars.push(text(object(sidecar).path));
  if (commitInfo && actions.commitInfoLine === null) {
    actions.commitInfoLine = line;
    actions.claims = claimsOf(commitInfo as Json);
  }
  if (metaData) {
    const { id, schemaString, partitionColumns, configuration } = object(metaData);
    actions.metadata = {
      id: text(id ?? ""),
      schemaString: text(schemaString ?? ""),
      partitionColumns: ((partitionColumns ?? []) as unknown[]).map(text),
      configuration: textValues(configuration ?? {}) as Metadata["configuration"],
    };
  }
  if (protocol) {
    const { minReaderVersion, readerFeatures } = object(protocol);
    actions.protocol = {
      minReaderVersion: count(minReaderVersion),
      readerFeatures: ((readerFeatures ?? []) as unknown[]).map(text),
    };
  }
}

// `commitInfo` may hold any JSON.
function claimsOf({ operation, operationParameters, operationMetrics }: Json): Claims {
  const members = (value: unknown): Json => (typeof value === "object" && value !== null ? (value as Json) : {});
  return {
    operation: typeof operation === "string" ? operation : null,
    parameters: members(operationParameters),
    metrics: members(operationMetrics),
  };
}

export function overwrites({ parameters: { mode } }: Claims): boolean {
  return typeof mode === "string" && /overwrite/i.test(mode);
}

/** Equal for the files of one partition. An empty value is a null. */
export function partitionOf({ partitionValues }: DataFile): string {
  return JSON.stringify(
    Object.entries(partitionValues)
      .filter(([, value]) => value)
      .sort(),
  );
}

/** The rows that the files' vectors leave. `null` where the log does not say. */
export function liveRows(files: DataFile[]): number | null {
  if (files.some(({ numRecords }) => numRecords === null)) return null;
  return files.reduce((sum, file) => sum + (file.numRecords ?? 0) - (file.deletionVector?.cardinality ?? 0), 0);
}

function fileAction(kind: "add" | "remove", action: Json): FileAction {
  const vector = action.deletionVector ? object(action.deletionVector) : null;
  const file: DataFile = {
    path: text(action.path),
    size: count(action.size ?? (kind === "remove" ? 0 : undefined)),
    partitionValues: action.partitionValues ? textValues(action.partitionValues) : NO_PARTITIONS,
    deletionVector: vector && {
      storageType: text(vector.storageType),
      pathOrInlineDv: text(vector.pathOrInlineDv),
      offset: optionalCount(vector.offset),
      sizeInBytes: count(vector.sizeInBytes),
      cardinality: count(vector.cardinality),
    },
    baseRowId: optionalCount(action.baseRowId),
    numRecords: optionalCount(action.numRecords) ?? numRecordsOf(action.stats),
  };
  return { kind, file, dataChange: action.dataChange !== false };
}

// Statistics are advisory, and some writers put NaN in them, which is no JSON.
function numRecordsOf(stats: unknown): number | null {
  if (typeof stats !== "string") return null;
  const first = /^\{\s*"numRecords"\s*:\s*(\d+)/.exec(stats);
  try {
    return first ? Number(first[1]) : optionalCount(object(JSON.parse(stats)).numRecords);
  } catch {
    return null;
  }
}

function object(value: unknown): Json {
  if (typeof value !== "object" || value === null || Array.isArray(value)) throw new TypeError("not an object");
  return value as Json;
}

function text(value: unknown): string {
  if (typeof value !== "string") throw new TypeError("not a string");
  return value;
}

function textValues(value: unknown): Record<string, string | null> {
  const members = object(value);
  for (const [name, member] of Object.entries(members)) {
    if (typeof member === "number" || typeof member === "boolean") members[name] = String(member);
    else if (member !== null) text(member);
  }
  return members as Record<string, string | null>;
}

function count(value: unknown): number {
  if (!Number.isSafeInteger(value) || (value as number) < 0) throw new TypeError("not a count");
  return value as number;
}

function optionalCount(value: unknown): number | null {
  return value === undefined || value === null ? null : count(value);
}
