import { isLosslessNumber, parse, stringify } from "lossless-json";
import { type HistoryEntry, unreadEntry } from "../../model/history.js";
import type { Commit } from "./actions.js";

type Json = Record<string, unknown>;

const LAST_INSTANT_MS = Date.parse("9999-12-31T23:59:59Z");

/** Who, when and what, from a commit. `commitInfo` is optional and may hold any JSON, so nothing in it is required. */
export function historyEntry(version: number, commit: Commit, fileTime: Date | undefined): HistoryEntry {
  const raw = commitInfoOf(commit);
  const info = members(raw);
  const job = members(info.job);
  const time = instant(info.inCommitTimestamp) ?? instant(info.timestamp) ?? fileTime;
  return {
    ...unreadEntry(version),
    fingerprint: commit.fingerprint,
    committedAt: time?.toISOString() ?? null,
    operation: scalar(info.operation),
    userName: scalar(info.userName),
    userId: scalar(info.userId),
    jobId: scalar(job.jobId),
    runId: scalar(job.jobRunId) ?? scalar(job.runId),
    notebookId: scalar(members(info.notebook).notebookId),
    clusterId: scalar(info.clusterId),
    statementId: scalar(info.queryHistoryStatementId) ?? scalar(info.statementId),
    userMetadata: scalar(info.userMetadata) ?? json(info.userMetadata),
    parameters: json(info.operationParameters),
    metrics: json(info.operationMetrics),
    raw: json(raw),
    changesMetadata: commit.metadata !== null || commit.protocol !== null,
    weight: commit.files.reduce((bytes, { file, dataChange }) => bytes + (dataChange ? file.size : 0), 0),
  };
}

/** The operation's name, and whether it overwrote the table. */
export function operationOf(commit: Commit): { name: string | null; overwrites: boolean } {
  const info = members(commitInfoOf(commit));
  return {
    name: scalar(info.operation),
    overwrites: /overwrite/i.test(scalar(members(info.operationParameters).mode) ?? ""),
  };
}

function commitInfoOf({ commitInfoLine }: Commit): unknown {
  if (commitInfoLine === null) return null;
  return members(parse(commitInfoLine, null, { onDuplicateKey: ({ newValue }) => newValue })).commitInfo;
}

function members(value: unknown): Json {
  return typeof value === "object" && value !== null ? (value as Json) : {};
}

function scalar(value: unknown): string | null {
  if (typeof value === "string") return value;
  return isLosslessNumber(value) ? value.toString() : null;
}

function json(value: unknown): string | null {
  return value === null ? null : (stringify(value) ?? null);
}

function instant(value: unknown): Date | undefined {
  const text = scalar(value) ?? "";
  const milliseconds = /^\d+$/.test(text)
    ? Number(text)
    : /^\d{4}-.*(Z|[+-]\d\d:\d\d)$/.test(text)
      ? Date.parse(text)
      : NaN;
  return milliseconds > 0 && milliseconds <= LAST_INSTANT_MS ? new Date(milliseconds) : undefined;
}
