import { writeLines } from "../../report/terminal.js";
import { forget, resume } from "../../retention/forget.js";
import { reasonOf } from "../../retention/owner.js";
import { describeRemovable } from "../../retention/removal.js";
import { type Invocation, interruptible } from "../dispatch.js";
import { EXIT } from "../exit-codes.js";
import { withDatabase } from "../open-archive.js";

export async function run(
  invocation: Invocation<[name: string]> & { resume?: boolean; reason?: string; yes?: boolean },
): Promise<number> {
  const { reason, yes: apply = false } = invocation;
  const request = { table: invocation.args[0], reason: reasonOf({ reason, apply }), apply };
  const signal = interruptible();
  if (invocation.resume) {
    const names = await withDatabase(invocation, false, (database) => resume(database, request, signal));
    const say = (name: string): string =>
      `${name}: ${apply ? "is" : "would be"} archived again, from the first version that it has not seen. Its rows are unknown until then.`;
    writeLines(process.stdout, names.map(say));
    writeLines(process.stderr, [!apply && "Nothing was changed. To do it, add --yes and a --reason."]);
    return apply ? EXIT.done : EXIT.failed;
  }

  const { tables, disk } = await withDatabase(invocation, false, (database) => forget(database, request, signal));
  for (const { table, removed } of tables) {
    const what = removed
      ? `${apply ? "forgot" : "would forget"} ${describeRemovable(removed)}`
      : "it is forgotten already";
    writeLines(process.stdout, [`${table}: ${what}.`]);
  }
  writeLines(process.stderr, [
    apply
      ? "Who changed it and when stay, and it is no longer archived. Backups keep its values."
      : "Nothing was removed. This can't be undone: to do it, add --yes and a --reason.",
    disk ?? false,
  ]);
  return apply ? EXIT.done : EXIT.failed;
}
