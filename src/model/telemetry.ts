import type { ErrorKind } from "./errors.js";

export type LogLevel = "debug" | "info" | "warn" | "error";
export type LogFields = Record<string, string | number | boolean | null>;

export interface ChangeCounts {
  inserted: number;
  updated: number;
  deleted: number;
}

/** Where work reports to. Nothing given to it may hold a secret or a row value. */
export interface Telemetry {
  log(level: LogLevel, message: string, fields?: LogFields): void;
  /** A run of versions, or a baseline, was stored. */
  captured(seconds: number, rows: ChangeCounts & { snapshot: number }): void;
  failed(kind: ErrorKind): void;
  /** A statement went to a warehouse. */
  statement(): void;
}

export const silentTelemetry: Telemetry = { log() {}, captured() {}, failed() {}, statement() {} };
