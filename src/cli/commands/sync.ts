import { AuditError } from "../../model/errors.js";
import { hasNewGap, type SyncOutcome } from "../../model/outcomes.js";
import { Progress } from "../../report/progress.js";
import { problemLines, summaryLine } from "../../report/sync-summary.js";
import { terminalTelemetry } from "../../report/terminal-telemetry.js";
import { withContext } from "../../service/context.js";
import { sync, type SyncListener } from "../../service/sync.js";
import type { TableFlags } from "../../service/table-arguments.js";
import { upgrade } from "../../service/upgrade.js";
import { optionalConfig } from "../arguments.js";
import { type Invocation, interruptible } from "../dispatch.js";
import { EXIT, exitCodeOf } from "../exit-codes.js";
import { withDatabase } from "../open-archive.js";

export async function run(
  invocation: Invocation<[tables: string[]]> & TableFlags & { config?: string },
): Promise<number> {
  const [typed] = invocation.args;
  if (typed.length === 0 && invocation.config === undefined) {
    throw new AuditError(
      "usage",
      'Say what to archive: "delta-audit sync /path/to/table", or "delta-audit sync --config FILE".',
    );
  }
  if (typed.length !== 1 && (invocation.name !== undefined || invocation.key)) {
    throw new AuditError("usage", "--name and --key go with exactly one table. For several, use a config file.");
  }
  const request = { ...invocation, tables: typed, config: await optionalConfig(invocation.config) };
  const signal = interruptible();
  const progress = new Progress(process.stderr);
  const outcomes: SyncOutcome[] = [];
  const listener: SyncListener = {
    onProgress: (table, done, total) => progress.show(table, done, total),
    onOutcome(outcome) {
      progress.clear();
      for (const line of problemLines(outcome)) progress.message(line);
      const summary = summaryLine(outcome);
      if (summary) process.stdout.write(summary);
      outcomes.push(outcome);
    },
  };
  progress.show("opening the archive");
  await withDatabase(invocation, true, async (database) => {
    await upgrade(database, (_, message) => progress.message(message), signal);
    await withContext(database, terminalTelemetry(progress), (context) => sync(context, request, listener, signal));
  }).finally(() => progress.clear());

  const errors = outcomes.flatMap(({ failures }) => failures.map(({ error }) => error));
  if (errors.length > 0) return exitCodeOf(errors);
  if (outcomes.some(({ pending }) => pending > 0)) return EXIT.failed;
  return outcomes.some(({ gaps }) => hasNewGap(gaps)) ? EXIT.newGap : EXIT.done;
}
