import { type AuditError, needsAPerson } from "../model/errors.js";

const FIRST_DELAY_SECONDS = 2;
const LONGEST_DELAY_SECONDS = 300;
const LONGEST_DELAY_FOR_A_PERSON_SECONDS = 1800;

/** When to try again after this many failed attempts. Nothing is ever given up. */
export function retryDelaySeconds({ kind }: AuditError, attempts: number): number {
  if (kind === "cancelled") return 0;
  const delay = needsAPerson(kind)
    ? Math.min(LONGEST_DELAY_FOR_A_PERSON_SECONDS, 15 * 2 ** attempts)
    : Math.min(LONGEST_DELAY_SECONDS, FIRST_DELAY_SECONDS * 2 ** attempts);
  return delay * (0.5 + Math.random() / 2);
}

/** Whether the failure would meet any other version of the table just the same. */
export function stopsTheTable({ kind }: AuditError): boolean {
  return ["unreachable", "archive", "cancelled", "not_found", "usage"].includes(kind);
}
