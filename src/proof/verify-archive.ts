// `verify`: checks the whole archive or one table, and says what it finds as it goes.
import { reading } from "../archive/database/cursor.js";
import type { Database } from "../archive/database/database.js";
import { AuditError } from "../model/errors.js";
import { sameName } from "../model/schema.js";
import { counted } from "../model/words.js";
import { listedTable, tableNames } from "../questions/tables.js";
import { checkDefinitions } from "./compare-definitions.js";
import type { Receipt } from "./receipt.js";
import { storedTables } from "./recompute-chain.js";
import { type Recomputation, recomputeTable, REMOVALS } from "./recompute.js";
import { describeProblem, type Verification, verifyTable } from "./verify.js";

export interface VerifyLine {
  /** `null` for what concerns the whole archive. */
  table: string | null;
  text: string;
  /** It tells of a limit of the check, and not of a result. */
  isNote?: boolean;
}

export type Say = (line: VerifyLine) => void;

export async function tablesToVerify(database: Database, only: string | undefined): Promise<string[]> {
  return only === undefined ? tableNames(database) : [(await listedTable(database, only)).name];
}

function resultOf({ problem, entries, head, captured, pending, gaps }: Verification): string {
  if (problem) return describeProblem(problem);
  return `ok, ${captured} captured, ${pending} pending, ${counted(gaps, "gap")}; ledger head ${entries}:${head}`;
}

/** Whether each table's ledger is intact, as `audit.verify` finds it. */
export async function verifyLedgers(database: Database, only: string | undefined, say: Say): Promise<boolean> {
  const names = await tablesToVerify(database, only);
  if (names.length === 0) say({ table: null, text: "the archive has no table that you may read.", isNote: true });
  let passed = true;
  for (const name of names) {
    const verification = await reading(database, (transaction) => verifyTable(transaction, name));
    say({ table: name, text: resultOf(verification) });
    passed &&= verification.problem === null;
  }
  return passed;
}

/** Whether the archive goes on from the receipt. It trusts none of the archive's views or functions. */
export async function verifyByReceipt(
  database: Database,
  receipt: Receipt,
  only: string | undefined,
  say: Say,
): Promise<boolean> {
  const { problem, isWhole } = await database.transaction(checkDefinitions);
  const passed = await recomputeTables(database, receipt, only, isWhole && problem === null, say);
  if (problem) {
    say({ table: null, text: `The archive's definitions FAILED: ${problem}.` });
  } else if (!isWhole) {
    say({
      table: null,
      text: "this connection can't make temporary objects, so the archive's functions and triggers were compared with this build's only in part. To compare all, verify on the primary, as a role with the TEMPORARY privilege.",
      isNote: true,
    });
  }
  return passed && problem === null;
}

function recomputeTables(
  database: Database,
  receipt: Receipt,
  only: string | undefined,
  areViewsOurs: boolean,
  say: Say,
): Promise<boolean> {
  return reading(database, async (transaction) => {
    const isWanted = (name: string): boolean => only === undefined || sameName(name, only);
    const tables = (await storedTables(transaction)).filter(({ name }) => isWanted(name));
    const heads = receipt.heads.filter(({ table }) => isWanted(table));
    if (heads.length === 0) {
      const what = only === undefined ? "any table" : `a table named "${only}"`;
      throw new AuditError("not_found", `The receipt does not sign ${what}. Use one that does.`);
    }
    const vanished = heads.filter(({ table }) => !tables.some(({ name }) => name === table));
    for (const { table } of vanished)
      say({ table, text: "FAILED: the receipt signed this table, and the archive no longer has it" });
    let passed = vanished.length === 0;
    for (const table of tables) {
      const signed = heads.find((head) => head.table === table.name);
      const result = await recomputeTable(transaction, table, signed, areViewsOurs);
      say({ table: table.name, text: resultOf(result) });
      passed &&= result.problem === null;
      if (result.problem) continue;
      say({
        table: table.name,
        text: signed
          ? `the receipt of ${receipt.issued_at} vouches for entries 1 to ${signed.position}`
          : "the receipt does not sign this table, so it vouches for none of it",
      });
      for (const removal of result.laterRemovals) say({ table: table.name, text: describeRemoval(removal) });
    }
    return passed;
  });
}

function describeRemoval({
  position,
  kind,
  recordedAt,
  recordedBy,
  detail,
  note,
}: Recomputation["laterRemovals"][number]): string {
  const shown = JSON.stringify({ ...detail, reason: note ?? undefined, note: undefined, notes: undefined });
  const what = REMOVALS[kind] ?? kind;
  const doubt = ["erasure", "expiry"].includes(kind)
    ? "vouches neither for it nor for what it left"
    : "does not vouch for it";
  return `entry ${position} is ${what} by ${recordedBy} at ${recordedAt}, ${shown}. The receipt ${doubt}: check that it was ordered`;
}
