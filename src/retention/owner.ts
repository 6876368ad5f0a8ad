// What the commands that remove values or protection share: they need the archive's owner, and a reason for the ledger.
import type { Queryable } from "../archive/database/database.js";
import { mayErase } from "../archive/privacy/erasures.js";
import { listedTable } from "../questions/tables.js";
import { type ArchivedTable, findTable } from "../archive/recording/tables.js";
import { AuditError } from "../model/errors.js";

const LONGEST_REASON = 2000;

export interface OwnerRequest {
  table: string;
  /** Needed only with `apply`. */
  reason?: string;
  /** Without it nothing changes, and the result says what would. */
  apply: boolean;
}

export function reasonOf({ reason = "", apply }: Omit<OwnerRequest, "table">): string {
  const text = reason.trim();
  if ((text || !apply) && text.length <= LONGEST_REASON) return text;
  throw new AuditError("usage", `The ledger records why: give a --reason of up to ${LONGEST_REASON} characters.`);
}

export async function ownedTable(database: Queryable, typed: string, verb: string): Promise<ArchivedTable> {
  const { name } = await listedTable(database, typed);
  const table = (await mayErase(database)) ? await findTable(database, name) : null;
  if (!table) throw new AuditError("permission", `This user may not ${verb}. Connect as the archive's owner.`);
  return table;
}
