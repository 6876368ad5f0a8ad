import { listedTable, tableNames } from "../../archive/listings.js";
import { verifyTable } from "../../archive/verify.js";
import { counted, plain } from "../../report/terminal.js";
import type { Invocation } from "../dispatch.js";
import { EXIT } from "../exit-codes.js";
import { readArchive } from "../open-archive.js";

export async function run(invocation: Invocation<[name: string | undefined]>): Promise<number> {
  const [only] = invocation.args;
  return readArchive(invocation, async (transaction) => {
    let exitCode: number = EXIT.done;
    for (const name of only === undefined
      ? await tableNames(transaction)
      : [(await listedTable(transaction, only)).name]) {
      const { problem, entries, head, captured, pending, gaps } = await verifyTable(transaction, name);
      const result = problem
        ? `FAILED at generation ${problem.generation}, version ${problem.version ?? "none"}: ${problem.problem}`
        : `ok, ${captured} captured, ${pending} pending, ${counted(gaps, "gap")}; ledger head ${entries}:${head}`;
      process.stdout.write(`${plain(name)}: ${result}\n`);
      if (problem) exitCode = EXIT.failed;
    }
    return exitCode;
  });
}
