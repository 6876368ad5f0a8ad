import { erase, type ErasureSummary } from "../../archive/erasure/erase.js";
import { listedTable } from "../../archive/questions/listings.js";
import { assertMigrated } from "../../archive/database/migrate.js";
import { findTable } from "../../archive/recording/tables.js";
import { readEnvironment } from "../../config/environment.js";
import { AuditError } from "../../model/errors.js";
import { counted, plain, versionRange } from "../../report/terminal.js";
import { type Invocation, interruptible } from "../dispatch.js";
import { columnTarget, subjectTarget } from "../erasure-target.js";
import { EXIT } from "../exit-codes.js";
import { withDatabase } from "../open-archive.js";

const LONGEST_REASON = 2000;

interface EraseInvocation extends Invocation<[name: string]> {
  key?: string[];
  column?: string[];
  reason?: string;
  yes?: boolean;
}

export async function run(invocation: EraseInvocation): Promise<number> {
  const { key, column: [column, another] = [], yes: apply = false } = invocation;
  const reason = invocation.reason?.trim() ?? "";
  if ((key === undefined) === (column === undefined) || another !== undefined) {
    throw new AuditError(
      "usage",
      "Say what to erase: one subject, as in --key id=7, or one column, as in --column ssn.",
    );
  }
  if ((apply && !reason) || reason.length > LONGEST_REASON) {
    throw new AuditError("usage", `The ledger records why: give a --reason of up to ${LONGEST_REASON} characters.`);
  }
  const signal = interruptible();
  return withDatabase(invocation, false, async (database) => {
    await assertMigrated(database);
    const { name } = await listedTable(database, invocation.args[0]);
    const summary = await database.transaction(async (transaction) => {
      const [rights] = await transaction.query<{ mayErase: boolean }>(
        `SELECT CASE WHEN has_schema_privilege('archive', 'USAGE')
           THEN has_table_privilege('archive.erasures', 'INSERT') END AS "mayErase"`,
      );
      const table = rights?.mayErase ? await findTable(transaction, name) : null;
      if (!table) throw new AuditError("permission", "This user may not erase. Connect as the archive's owner.");
      const target = key
        ? await subjectTarget(transaction, table, key, readEnvironment(process.env).maskKey)
        : await columnTarget(transaction, table, column ?? "");
      const found = await erase(transaction, table, target, { reason, apply });
      // A mistyped key would otherwise be on the record as an erasure, with the subject still there.
      if (found.changes.length + found.commits > 0 || found.isRepeated) return found;
      throw new AuditError(
        "not_found",
        key
          ? `No archived row or commit of ${name} has that key, so nothing was erased. Check it with "delta-audit history", or sync first.`
          : `The archive holds no unmasked value of ${column}, so nothing was erased.`,
      );
    }, signal);

    const isNothing = summary.changes.length + summary.commits === 0;
    const lines = isNothing ? [`${name}: that is erased already.`] : describe(name, summary, apply);
    process.stdout.write(lines.map((line) => `${plain(line)}\n`).join(""));
    if (isNothing) return EXIT.done;
    const notes = [
      summary.reason !== reason && `The reason holds the subject's values, so the ledger has it as: ${summary.reason}`,
      apply &&
        "Later captures withhold these values too. Backups, and Postgres's own files until VACUUM FULL, keep them.",
      !apply && "Nothing was erased. This can't be undone: to do it, add --yes and a --reason.",
    ];
    for (const note of notes) if (note) process.stderr.write(`${plain(note)}\n`);
    return apply ? EXIT.done : EXIT.failed;
  });
}

function describe(name: string, { changes, commits, halved }: ErasureSummary, isDone: boolean): string[] {
  return [
    `${name}: ${isDone ? "erased" : "would erase"} values from`,
    ...changes.map(
      ({ op, count, first, last }) =>
        `  ${counted(count, op === "snapshot" ? "snapshot row" : op)} in ${versionRange(first, last)}`,
    ),
    `  the parameters or user metadata of ${counted(commits, "commit")}`,
    ...(halved > 0
      ? [`${counted(halved, "update")} changed those columns. The row's values under its other identity stay.`]
      : []),
  ];
}
