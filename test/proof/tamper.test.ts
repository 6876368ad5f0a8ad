import { beforeAll, describe, expect, test } from "@jest/globals";
import type { LedgerHead } from "../../src/archive/proof/receipt.js";
import { storedTables } from "../../src/archive/proof/recompute-chain.js";
import { recomputeTable } from "../../src/archive/proof/recompute.js";
import { verifyTable } from "../../src/archive/proof/verify.js";
import { type Guarded, useGuarded } from "../privacy/subjects.js";
import { SEEN_ALONE, SEEN_BY_RECEIPT } from "./tampering.js";

const watch = useGuarded();
let t: Guarded;
let signed: LedgerHead;

beforeAll(async () => {
  t = watch("thirteen-versions", { key: ["id"] }, 11);
  await t.syncCleanly();
  await t.erase("id=3");
  t.table.advance();
  await t.syncCleanly();
  const { entries, head } = await verifyTable(t.archive.database, t.name);
  signed = { table: t.name, position: entries, hash: head! };
});

/** What each way of verifying says after `sql`, which runs past the triggers and is then rolled back. */
async function verifyAfter(sql: string) {
  const undo = new Error("undo");
  let found: any;
  const tampered = t.archive.database.transaction(async (transaction) => {
    await transaction.script(`SET LOCAL session_replication_role = replica; SET LOCAL jit = off; ${sql}`);
    const alone = (await verifyTable(transaction, t.name)).problem;
    const [table] = await storedTables(transaction);
    const recomputed = (await recomputeTable(transaction, table!, undefined)).problem;
    found = { alone, recomputed, byReceipt: (await recomputeTable(transaction, table!, signed)).problem };
    throw undo;
  });
  await expect(tampered).rejects.toBe(undo);
  return found;
}

test("an untouched archive passes, whatever the session's settings", async () => {
  const settings =
    "SET LOCAL TimeZone = 'Asia/Kathmandu'; SET LOCAL DateStyle = 'German'; SET LOCAL bytea_output = escape";
  expect(await verifyAfter(settings)).toEqual({ alone: null, recomputed: null, byReceipt: null });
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
    "UPDATE archive.changes SET after = '{}'",
    "UPDATE archive.changes SET sealed_hash = archive.values_hash(salt, key, before, after), after = NULL",
    "UPDATE archive.commits SET user_name = 'x'",
    "UPDATE archive.commits SET committed_at = now()",
    "UPDATE archive.commits SET parameters = NULL, salt = gen_random_uuid()",
    "UPDATE archive.commits SET status = 'pending', settled_at = NULL",
    "UPDATE archive.ledger SET detail = '{}'",
    "UPDATE archive.batches SET rows = 0",
    "UPDATE archive.erasures SET subjects = '{}'",
    "UPDATE archive.tables SET name = 'x'",
    ...["changes", "commits", "batches", "ledger", "erasures", "erased", "tables"].flatMap((table) => [
      `DELETE FROM archive.${table}`,
      `TRUNCATE archive.${table} CASCADE`,
    ]),
  ])("%s", async (sql) => {
    await expect(t.archive.query(sql)).rejects.toThrow(/append-only/);
  });
});
