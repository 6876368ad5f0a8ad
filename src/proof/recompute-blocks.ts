// Takes a table's blocks apart and hashes their changes in this process, through no view or function of the archive.
import type { Transaction } from "../archive/database/database.js";
import { BLOCK_ROWS } from "../model/changes.js";
import { integerKey, slotsOf } from "../model/slots.js";
import type { HashedCommit } from "./hashed-commit.js";
import { type LeafDigest, saltsFrom, type Text, valuesHash } from "./ledger-hashes.js";
import { erasureProblem, remainder } from "./recompute-sealed.js";
import { eachRow, hex } from "./stored-text.js";

type Change = [label: string, key: Text, before: Text, after: Text, sealed: Text, listed: Text, keyHash: number | null];

const SALT_DIGITS = 32;
const SEQ = "k.first_seq + place::integer - 1";

const COLUMNS = {
  commit: "b.commit_id",
  isBaseline: "b.is_baseline::text",
  rows: "cardinality(k.ops)",
  // A leaf runs `op` and `paired_by` together, so an empty `op` with its letter in `paired_by` hashes alike.
  isMisfiled: "CASE WHEN k.table_id <> $1 OR (k.ops <@ '{i, u, d, s}') IS NOT TRUE THEN true END",
  slots: "k.slots",
  seed: "k.seed",
  salts: hex("k.salts"),
  isSealed: "CASE WHEN k.sealed_hashes IS NOT NULL THEN true END",
  changes: `(
    SELECT json_agg(json_build_array(
      concat(${SEQ}, ' ', x.op, x.paired_by, ' ', x.partial, ' ', x.changed_columns), x.key, x.before::text, x.after::text,
      ${hex("x.sealed")}, ${remainder("k.batch_id", SEQ, "x.sealed")}, jsonb_hash(x.key::jsonb)))
    FROM unnest(k.ops, k.paired_by, k.partial, k.changed_columns, k.keys, k.before, k.after, k.sealed_hashes)
      WITH ORDINALITY x(op, paired_by, partial, changed_columns, key, before, after, sealed, place))`,
};

// Fence: OFFSET 0 forces a nested loop, which keeps each batch's order with no sort of the whole.
// Any other order could only fail the check.
const BLOCKS = `(
    SELECT b.* FROM archive.commits c JOIN archive.batches b ON b.commit_id = c.id WHERE c.table_id = $1 OFFSET 0) b,
  LATERAL (SELECT * FROM archive.blocks WHERE (batch_id, period) = (b.id, b.period) ORDER BY first_seq OFFSET 0) k`;

/** Adds each change to its batch's digest. `commits` are by id. */
export function hashBlocks(transaction: Transaction, tableId: number, commits: Map<Text, HashedCommit>): Promise<void> {
  let open: LeafDigest | undefined;
  return eachRow(transaction, COLUMNS, BLOCKS, tableId, (block) => {
    const commit = commits.get(block.commit);
    const digest = commit?.[block.isBaseline === "true" ? "baseline" : "capture"]?.changes;
    if (!commit || !digest) return;
    if (open !== digest) open?.finish();
    open = digest;

    const changes = JSON.parse(block.changes ?? "[]") as Change[];
    const salts = block.seed === null ? (block.salts ?? "") : saltsFrom(block.seed, changes.length);
    changes.forEach(([label, key, before, after, sealed, listed], at) => {
      const own = valuesHash(salts.slice(at * SALT_DIGITS, (at + 1) * SALT_DIGITS) || null, [key, before, after]);
      digest.add(label, sealed ?? own);
      commit.otherProblem ??= erasureProblem({ sealed, listed }, own);
    });
    commit.otherProblem ??= filingProblem(tableId, block, changes);
  });
}

function filingProblem(tableId: number, block: Record<keyof typeof COLUMNS, Text>, changes: Change[]): string | null {
  const [numbers, hashes]: [number[], number[]] = [[], []];
  for (const [, key, , , , , hash] of changes) {
    const number = integerKey(key ?? "");
    if (number !== null) numbers.push(number);
    else if (hash !== null) hashes.push(hash);
  }
  const slots = slotsOf(tableId, numbers, hashes);
  const rows = Number(block.rows);
  const isWhole = rows >= 1 && rows <= BLOCK_ROWS && rows === changes.length;
  if (block.isMisfiled || !isWhole || block.slots !== (slots.length > 0 ? `{${slots.join()}}` : null)) {
    return "a change was hidden from its row's history";
  }
  // Either could hold the first salt of an erased change.
  const hasOtherSalts =
    block.seed === null ? block.salts?.length !== rows * SALT_DIGITS : (block.salts ?? block.isSealed) !== null;
  return hasOtherSalts ? "a block has salts that it should not have" : null;
}
