import type { Transaction } from "../../archive/database/database.js";
import { ColumnHistory } from "../../archive/questions/columns.js";
import { findValue } from "../../archive/questions/find.js";
import { listedTable, tableNames } from "../../archive/questions/listings.js";
import { readEnvironment } from "../../config/environment.js";
import { AuditError } from "../../model/errors.js";
import { containsType, HASHED } from "../../model/schema.js";
import { counted } from "../../report/terminal.js";
import type { Invocation } from "../dispatch.js";
import { EXIT } from "../exit-codes.js";
import { note, Output, type OutputFlags } from "../output.js";
import { hashedText, hasherOf, otherSpellings } from "../row-key.js";

const [TEXT, NUMBER] = [25, 20];
const LONGEST_VALUE = 4096;
/** A hashed CHAR(n) is looked for with its padding up to this length. */
const LONGEST_CHAR = 64;
const TYPES = ["string", "long", "double", "float", "boolean", "timestamp", "timestamp_ntz"];
const COLUMNS = Object.entries({
  table_name: TEXT,
  column_name: TEXT,
  match: TEXT,
  count: NUMBER,
  generation: NUMBER,
  first_version: NUMBER,
  last_version: NUMBER,
}).map(([name, type]) => ({ name, type }));

export async function run(invocation: Invocation<[value: string, names: string[]]> & OutputFlags): Promise<number> {
  const [value, typed] = invocation.args;
  if (!/[\p{L}\p{N}]/u.test(value) || value.length > LONGEST_VALUE) {
    throw new AuditError("usage", `Give a value with a letter or a digit in it, of up to ${LONGEST_VALUE} characters.`);
  }
  const output = new Output(invocation);
  return output.read(invocation, async (transaction) => {
    const names = new Set(typed.length === 0 ? await tableNames(transaction) : []);
    for (const name of typed) names.add((await listedTable(transaction, name)).name);
    const rows: (string | null)[][] = [];
    const unsearched: string[] = [];
    for (const name of names) {
      const hashes = await hashesOf(transaction, name, value).catch((error: unknown) => {
        if (!(error instanceof AuditError) || error.kind !== "usage") throw error;
        unsearched.push(`the hashed values of ${name} were not searched. ${error.message.replace(/\.$/, "")}`);
        return [];
      });
      for (const found of await findValue(transaction, name, { value, hashes })) {
        const { column, match, count, generation, firstVersion, lastVersion } = found;
        rows.push([
          name,
          column,
          match,
          ...[count, generation, firstVersion, lastVersion].map((n) => n?.toString() ?? null),
        ]);
      }
    }
    await output.listing([{ columns: COLUMNS, rows }]);
    note(...unsearched);
    if (rows.length === 0 && unsearched.length === 0)
      note(`the value is not in the ${counted(names.size, "table")} searched`);
    return unsearched.length > 0 || names.size === 0 ? EXIT.failed : EXIT.done;
  });
}

async function hashesOf(transaction: Transaction, table: string, value: string): Promise<string[]> {
  // It fails for a role that may not read the table's rows, whose search would find nothing.
  const { runs } = await ColumnHistory.load(transaction, table);
  const hashed = runs.find(({ type, formerType }) => containsType(type ?? formerType ?? "void", HASHED));
  const [state] = await transaction.query<{ rule: string }>(
    "SELECT key AS rule FROM audit.ledger, jsonb_each_text(detail -> 'mask') WHERE table_name = $1 AND kind = 'settings' AND value = 'hash'",
    [table],
  );
  if (!hashed && !state) return [];
  const hash = await hasherOf(
    transaction,
    table,
    hashed?.name ?? state?.rule ?? "",
    readEnvironment(process.env).maskKey,
  );
  const padded = Array.from(
    { length: Math.max(0, LONGEST_CHAR - value.length) },
    (_, more) => value + " ".repeat(more + 1),
  );
  return [...new Set([...TYPES.map((type) => hashedText(value, type)), ...otherSpellings(value), ...padded])].map(hash);
}
