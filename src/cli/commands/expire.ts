import { variable } from "../../config/environment.js";
import type { AuditError } from "../../model/errors.js";
import { writeLines } from "../../report/terminal.js";
import { describeExpiry } from "../../retention/expire.js";
import { type ExpiryOutcome, requestExpiry } from "../../retention/expiry-request.js";
import { type Invocation, interruptible } from "../dispatch.js";
import { EXIT, exitCodeOf } from "../exit-codes.js";
import { withDatabase } from "../open-archive.js";

export async function run(
  invocation: Invocation<[name?: string]> & { before?: string; timeZone?: string; reason?: string; yes?: boolean },
): Promise<number> {
  const { yes: apply = false, timeZone = variable(process.env, "DELTA_AUDIT_TIME_ZONE") } = invocation;
  const request = { ...invocation, table: invocation.args[0], timeZone, apply };
  const errors: AuditError[] = [];
  let [takesAny, isStopped] = [false, false];
  const onOutcome = (outcome: ExpiryOutcome): void => {
    if ("error" in outcome) {
      errors.push(outcome.error);
      return writeLines(process.stderr, [`error: ${outcome.table.name}: ${outcome.error.message}`]);
    }
    takesAny ||= outcome.expiry.removed !== null;
    isStopped ||= outcome.expiry.stopped !== null;
    writeLines(process.stdout, describeExpiry(outcome.table, outcome.expiry, apply));
  };
  const signal = interruptible();
  const disk = await withDatabase(invocation, false, (database) => requestExpiry(database, request, onOutcome, signal));
  writeLines(process.stderr, [
    takesAny &&
      (apply ? "Backups keep these values." : "Nothing was removed. This can't be undone: to do it, add --yes."),
    disk ?? false,
  ]);
  if (errors.length > 0) return exitCodeOf(errors);
  return apply && !isStopped ? EXIT.done : EXIT.failed;
}
