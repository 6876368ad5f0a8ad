// One request to erase, carried out under each of the table's names in one transaction.
import type { Database, Transaction } from "../archive/database/database.js";
import { assertMigrated } from "../archive/database/migrate.js";
import type { ArchivedTable } from "../archive/recording/tables.js";
import { withTwins } from "../archive/recording/twins.js";
import { AuditError } from "../model/errors.js";
import { erase, type ErasureSummary, lockForErasure, takesNothing } from "./erase.js";
import { columnTarget, maskHasher, subjectTarget } from "./erasure-target.js";
import { describeLeft, describeSpellings } from "./erasure-text.js";
import { refuseHeld } from "./holds.js";
import { ownedTable, type OwnerRequest, reasonOf } from "./owner.js";

/** For one subject, named by `COLUMN=VALUE` pairs, or for one column. */
export type ErasureRequest = OwnerRequest &
  ({ key: string[] } | { column: string }) & {
    /** Other spellings of the key are someone else's, and stay. */
    isExact?: boolean;
    maskKey: string | undefined;
    /** Erase although hashed values can't be looked for in commits and reasons. */
    withoutMaskKey?: boolean;
  };

export interface ErasureResult {
  /** What goes under each of the table's names. */
  erasures: { table: ArchivedTable; summary: ErasureSummary }[];
  /** Each way in which the erasure is not whole, with what to do about it. */
  left: string[];
  /** All of it was erased before. */
  isRepeated: boolean;
  /** The reason as the ledger has it, where erased values had to be taken out of it. */
  scrubbedReason: string | null;
}

/** `error` says why one of the table's other names could not be searched. */
type ErasureOutcome = { table: ArchivedTable } & ({ summary: ErasureSummary } | { error: string });

/** Undoes the transaction, in which other names of the table may have been erased by now. */
export class ErasureRefusal extends AuditError {
  constructor(
    message: string,
    readonly details: string[],
  ) {
    super("not_found", message);
  }
}

export async function requestErasure(
  database: Database,
  request: ErasureRequest,
  signal?: AbortSignal,
): Promise<ErasureResult> {
  const reason = reasonOf(request);
  await assertMigrated(database);
  const outcomes = await database.transaction(
    (transaction) => eraseUnderEachName(transaction, request, reason),
    signal,
  );
  const erasures = outcomes.flatMap((outcome) => ("summary" in outcome ? outcome : []));
  const recorded = erasures[0]?.summary.reason ?? reason;
  return {
    erasures,
    left: outcomes.flatMap((outcome) =>
      "summary" in outcome
        ? describeLeft(outcome.table, outcome.summary)
        : `${outcome.table.name} is the same table, and could not be searched. ${outcome.error}`,
    ),
    isRepeated: erasures.every(({ summary }) => takesNothing(summary) && summary.isRepeated),
    scrubbedReason: recorded === reason ? null : recorded,
  };
}

async function eraseUnderEachName(
  transaction: Transaction,
  request: ErasureRequest,
  reason: string,
): Promise<ErasureOutcome[]> {
  const { apply, isExact, maskKey, withoutMaskKey } = request;
  const named = await ownedTable(transaction, request.table, "erase");
  const tables = await withTwins(transaction, named);
  await refuseHeld(transaction, tables);
  for (const table of apply ? tables.toSorted((a, b) => a.id - b.id) : []) await lockForErasure(transaction, table);
  const outcomes: ErasureOutcome[] = [];
  for (const table of tables) {
    const target = await (
      "key" in request
        ? subjectTarget(transaction, table, request.key, maskKey)
        : columnTarget(transaction, table, request.column)
    ).catch((error: unknown) => {
      if (table === named || !(error instanceof AuditError) || error.kind !== "usage") throw error;
      outcomes.push({ table, error: error.message });
    });
    if (!target) continue;
    const options = { reason, apply, isExact, withoutMaskKey, hash: await maskHasher(transaction, table, maskKey) };
    outcomes.push({ table, summary: await erase(transaction, table, target, options) });
  }

  const found = outcomes.flatMap((outcome) => ("summary" in outcome ? outcome : []));
  const spellings = found.flatMap(({ table, summary }) => describeSpellings(table, summary));
  if (spellings.length > 0) {
    throw new ErasureRefusal(
      "Nothing was erased, since the key is stored in other spellings. Name each with a --key of its own, or add --exact if they are someone else's.",
      spellings,
    );
  }
  if (apply && !withoutMaskKey && found.some(({ summary }) => summary.left.lacksMaskKey)) {
    throw new ErasureRefusal(
      `Nothing was erased, since hashed values can't be looked for in commits and reasons. Set DELTA_AUDIT_MASK_KEY to the key that ${named.name} was archived with. If that is lost, add --without-mask-key.`,
      [],
    );
  }
  // A mistyped key would otherwise be on the record as an erasure, with the subject still there.
  if (found.some(({ summary }) => !takesNothing(summary) || summary.isRepeated || summary.isAwaited)) return outcomes;
  throw new ErasureRefusal(
    "key" in request
      ? `No archived row or commit of ${named.name} has that key, so nothing was erased. Look for it with "delta-audit find", or sync first.`
      : `The archive holds no unmasked value of ${request.column}, so nothing was erased.`,
    found.flatMap(({ table, summary }) => describeLeft(table, summary)),
  );
}
