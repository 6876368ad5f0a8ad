import { beforeAll, describe, expect, test } from "@jest/globals";
import type { LedgerHead } from "../../src/proof/receipt.js";
import { storedTables } from "../../src/proof/recompute-chain.js";
import { recomputeTable } from "../../src/proof/recompute.js";
import { verifyTable } from "../../src/proof/verify.js";
import { type Guarded, useGuarded } from "../support/subjects.js";
import { append, rolledBack, SEEN_ALONE, SEEN_BY_RECEIPT } from "../support/tampering.js";

const watch = useGuarded();
let t: Guarded;
let signed: LedgerHead;

beforeAll(async () => {
  t = watch("thirteen-versions", { key: ["id"], mask: { "*secret": "redact" } }, 11);
  await t.syncCleanly();
  await t.archive.query("CREATE TABLE public.first_blocks AS SELECT * FROM archive.blocks");
  await t.archive.query("CREATE TABLE public.first_commits AS SELECT * FROM archive.commits");
  await t.erase("id=3");
  await t.erase("id=7");
  t.table.advance();
  await t.syncCleanly();
  const { entries, head } = await verifyTable(t.archive.database, t.name);
  signed = { table: t.name, position: entries, hash: head! };
});

/** What each way of verifying says after `sql`. */
function verifyAfter(sql: string) {
  return rolledBack(t, sql, async (transaction) => {
    const alone = (await verifyTable(transaction, t.name)).problem;
    const [table] = await storedTables(transaction);
    const recomputed = (await recomputeTable(transaction, table!, undefined, true)).problem;
    return { alone, recomputed, byReceipt: (await recomputeTable(transaction, table!, signed)).problem };
  });
}

test("an untouched archive passes, whatever the session's settings", async () => {
  const settings =
    "SET LOCAL TimeZone = 'Asia/Kathmandu'; SET LOCAL DateStyle = 'German'; SET LOCAL bytea_output = escape";
  expect(await verifyAfter(settings)).toEqual({ alone: null, recomputed: null, byReceipt: null });
});

describe("a note", () => {
  const [salt, laterSalt] = [1, 2].map((n) => `'00000000-0000-0000-0000-00000000000${n}'::uuid`);
  const noted = `${append("unmask", `jsonb_build_object('note', archive.note_hash(${salt}, 'for Ann'))`)};
    INSERT INTO archive.notes SELECT 1, max(position), ${salt}, 'for Ann' FROM archive.ledger`;
  const listed = `INSERT INTO archive.erasures (id, table_id, columns, renames_seen, salt) OVERRIDING SYSTEM VALUE
    VALUES (99, 1, '{v}', 0, ${salt});
    ${append(
      "erasure",
      `jsonb_build_object('erasure', 99, 'notes', jsonb_build_object(e.position, archive.note_hash(${laterSalt}, 'for …')))`,
      "NULL",
      "(SELECT archive.erasure_digest(r) FROM archive.erasures r WHERE id = 99)",
    )}`;
  const rewritten = `UPDATE archive.notes SET (salt, text) = (${laterSalt}, 'for …') WHERE text = 'for Ann'`;

  test("may become what an erasure lists, and then can't be what it was", async () => {
    const passes = { alone: null, recomputed: null, byReceipt: null };
    expect(await verifyAfter(`${noted}; ${listed}; ${rewritten}`)).toEqual(passes);
    const failure = { problem: expect.stringMatching(/note was altered/) };
    for (const half of [listed, rewritten]) {
      expect(await verifyAfter(`${noted}; ${half}`)).toMatchObject({ alone: failure, byReceipt: failure });
    }
  });

  test("is given with an entry that the receipt does not vouch for", async () => {
    const { laterRemovals } = await rolledBack(t, noted, async (transaction) =>
      recomputeTable(transaction, (await storedTables(transaction))[0]!, { ...signed, position: 0 }),
    );
    expect(laterRemovals.map(({ kind, note }) => `${kind}: ${note}`)).toEqual([
      "erasure: a request",
      "erasure: a request",
      "unmask: for Ann",
    ]);
  });
});

describe("verify catches a superuser who would", () => {
  test.each(SEEN_ALONE)("%s", async (_, sql, version, problem) => {
    const { alone, recomputed, byReceipt } = await verifyAfter(sql);
    expect(alone).toMatchObject({ version, problem: expect.stringMatching(problem) });
    expect(recomputed).toEqual(alone);
    expect(byReceipt).not.toBeNull();
  });
});

describe("only a receipt catches a superuser who would", () => {
  test.each(SEEN_BY_RECEIPT)("%s", async (_, sql, problem) => {
    expect(await verifyAfter(sql)).toMatchObject({
      alone: null,
      byReceipt: { problem: expect.stringMatching(problem) },
    });
  });
});

describe("stored history is append-only, for the owner too", () => {
  test.each([
    "UPDATE archive.blocks SET after = '{}'",
    "UPDATE archive.blocks SET seed = NULL, salts = archive.salts_of(blocks), after = NULL WHERE after IS NOT NULL",
    "UPDATE archive.blocks SET seed = gen_random_uuid() WHERE seed IS NULL",
    "SELECT archive.remove_through(1, '{1, 5, 0}')",
    `UPDATE archive.commits SET (salt, user_metadata, parameters, raw) = (NULL, NULL, NULL, NULL),
       sealed_hash = archive.values_hash(salt, to_jsonb(user_metadata)::text, parameters, raw) WHERE version = 1`,
    "UPDATE archive.commits SET user_name = 'x'",
    "UPDATE archive.commits SET committed_at = now()",
    "UPDATE archive.commits SET parameters = NULL, salt = gen_random_uuid()",
    "UPDATE archive.commits SET status = 'pending', settled_at = NULL",
    "UPDATE archive.ledger SET detail = '{}'",
    "UPDATE archive.batches SET rows = 0",
    "UPDATE archive.erasures SET subjects = '{}'",
    "UPDATE archive.tables SET name = 'x'",
    ...["blocks", "commits", "batches", "ledger", "erasures", "erased", "tables"].flatMap((table) => [
      `DELETE FROM archive.${table}`,
      `TRUNCATE archive.${table} CASCADE`,
    ]),
  ])("%s", async (sql) => {
    await expect(t.archive.query(sql)).rejects.toThrow(/append-only/);
  });
});
