// Which values are rightly gone, by the ledger's own entries. The queries here take the table's id as $1.
import type { Transaction } from "../archive/database/database.js";
import type { Text } from "./ledger-hashes.js";
import { hex } from "./stored-text.js";

export const PUT_BACK = "expired values were put back";

/** For the commit `c`, or one of its batches. Whether the entry is genuine is for the chain to show. */
export function isExpired(isBaseline: string): string {
  return `(ARRAY[c.generation, c.version, (${isBaseline})::integer] <= (
    SELECT ARRAY[generation, coalesce(version, -1), (kind = 'forget')::integer] FROM archive.ledger
    WHERE table_id = $1 AND kind IN ('expiry', 'forget') ORDER BY position DESC LIMIT 1)) IS TRUE`;
}

/** An erasure that is not in the ledger is a problem of its own, so any of the table's may vouch here. */
export function remainder(batch: string, seq: string, sealed: string): string {
  return `CASE WHEN ${sealed} IS NOT NULL THEN (
     SELECT ${hex("l.remainder")} FROM archive.erased l JOIN archive.erasures r ON r.id = l.erasure_id
     WHERE r.table_id = $1 AND (l.batch_id, l.seq) = (${batch}, ${seq}) ORDER BY r.id DESC LIMIT 1) END`;
}

export function erasureProblem({ sealed, listed }: { sealed: Text; listed: Text }, own: Text): string | null {
  if (sealed === null) return null;
  if (listed === null) return "values were erased with no record of it";
  return listed === own ? null : "what an erasure left was altered";
}

/** The versions of which an erasure lists something that is not sealed. Its first salt would make it hash as before. */
export function unsealedVersions(
  transaction: Transaction,
  tableId: number,
): Promise<{ generation: number | null; version: number | null }[]> {
  return transaction.query(
    `WITH unsealed AS (
       SELECT batch_id, seq FROM archive.erasures r JOIN archive.erased ON erasure_id = r.id WHERE r.table_id = $1
       EXCEPT
       SELECT id, 0 FROM archive.commits WHERE table_id = $1 AND sealed_hash IS NOT NULL
       EXCEPT
       SELECT b.id, k.first_seq + place::integer - 1
       FROM archive.commits c
       JOIN archive.batches b ON b.commit_id = c.id
       JOIN archive.blocks k ON (k.batch_id, k.period) = (b.id, b.period),
         unnest(k.sealed_hashes) WITH ORDINALITY sealed(hash, place)
       WHERE c.table_id = $1 AND hash IS NOT NULL)
     SELECT DISTINCT c.generation, c.version
     FROM unsealed l
     LEFT JOIN archive.batches b ON b.id = l.batch_id
     LEFT JOIN archive.commits c ON c.id = coalesce(b.commit_id, l.batch_id)
     WHERE c.id IS NULL OR NOT ${isExpired("c.id <> l.batch_id")}`,
    [tableId],
  );
}
