import { shellWord } from "./words.js";

export type GapReason = "vacuumed" | "log_expired" | "retention" | "dropped" | "skipped";

/** Each kind of failure, and whether time alone may cure it. The kinds are metric labels, so the list stays short. */
const NEEDS_A_PERSON = {
  usage: true,
  permission: true,
  not_found: true,
  unsupported: true,
  limit: true,
  mask: true,
  corrupt: true,
  internal: true,
  loss: false,
  unreachable: false,
  archive: false,
  spill: false,
  waiting: false,
  cancelled: false,
} as const;

export type ErrorKind = keyof typeof NEEDS_A_PERSON;

export const ERROR_KINDS = Object.keys(NEEDS_A_PERSON) as ErrorKind[];

export function needsAPerson(kind: ErrorKind): boolean {
  return NEEDS_A_PERSON[kind];
}

/** A failure whose message is one paragraph that names the cause and the cure, with no secret and no row value. */
export class AuditError extends Error {
  constructor(
    readonly kind: ErrorKind,
    message: string,
  ) {
    super(message);
  }
}

/** The source no longer gives the data, for certain. Nothing else makes a gap. */
export class LossError extends AuditError {
  constructor(
    readonly reason: GapReason,
    message: string,
  ) {
    super("loss", message);
  }
}

/** The owner has had the table forgotten, so it is not archived until they say otherwise. */
export class ForgottenError extends AuditError {
  constructor(table: string) {
    super(
      "unsupported",
      `${table} was forgotten, so it is not archived. Take it out of the config, or archive it again with: delta-audit forget ${shellWord(table)} --resume --reason WHY --yes`,
    );
  }
}

/** The source has found another way to read what it just failed on, so the rows are to be staged again. */
export class ReadAgainError extends AuditError {
  constructor() {
    super("waiting", "A file has to be read in another way. This will be tried again.");
  }
}

/** A mask or an erasure came while the rows were read, so they are to be read again. Nothing was stored. */
export class RulesChangedError extends AuditError {
  constructor() {
    super("waiting", "The table's masks or erasures changed while it was read. This will be tried again.");
  }
}

const SKIP = 'give the version up with "delta-audit skip"';

/** Rows that can't be captured as they are. If the `advice` does not help, the last resort is to do without them. */
export class UncapturableError extends AuditError {
  /** `problem` is whole sentences. `advice` is one with no full stop, since the last resort is joined to it. */
  constructor(
    kind: ErrorKind,
    readonly problem: string,
    readonly advice: string,
  ) {
    super(kind, "");
    this.message = this.withLastResort(SKIP);
  }

  withLastResort(lastResort: string): string {
    return `${this.problem} ${this.advice}, or ${lastResort}.`;
  }
}

/** A limit that a warehouse met after billed work. Until someone acts, another attempt would only be billed again. */
export class BilledLimitError extends UncapturableError {
  constructor(problem: string, advice: string) {
    super("limit", problem, advice);
  }
}

/** Two row counts of a version disagree. The first time, capture has the source count again. The second is a failure. */
export class ImbalanceError extends UncapturableError {
  constructor(disagreement: string) {
    super(
      "corrupt",
      `The table's rows don't add up: ${disagreement}. A commit or checkpoint in _delta_log may be incomplete or altered.`,
      "Restore it",
    );
    this.message = this.withLastResort(`${SKIP}, after which a new baseline is taken`);
  }
}

/** Works across realms, where `instanceof Error` does not. */
export function messageOf(error: unknown): string {
  const message = (error as { message?: unknown } | null)?.message;
  return typeof message === "string" && message ? message : (codeOf(error) ?? String(error));
}

export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null)?.code;
  return typeof code === "string" ? code : undefined;
}

export function toAuditError(error: unknown): AuditError {
  if (error instanceof AuditError) return error;
  const name = (error as { name?: unknown } | null)?.name;
  if (name === "AbortError") return new AuditError("cancelled", "The work was cancelled, and will be tried again.");
  if (name === "TimeoutError") {
    return new AuditError("unreachable", "The work ran past its time-out, and will be tried again.");
  }
  if (codeOf(error) === "ENOSPC" || codeOf(error) === "EDQUOT") return spillFull();
  return new AuditError("internal", `Unexpected failure, please report it: ${messageOf(error).split("\n")[0]}`);
}

export function spillFull(): AuditError {
  return new AuditError("spill", "The spill folder is full. Free space there, or move it with DELTA_AUDIT_SPILL_DIR.");
}
