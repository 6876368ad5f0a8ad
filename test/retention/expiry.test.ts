// What an expiry takes and leaves. test/system/retention.test.ts has the commands, roles, holds in a race, and the disk.
import { describe, expect, test } from "@jest/globals";
import { reading } from "../../src/archive/database/cursor.js";
import { recapture } from "../../src/capture/recapture.js";
import { storedTables } from "../../src/proof/recompute-chain.js";
import { recomputeTable } from "../../src/proof/recompute.js";
import { verifyTable } from "../../src/proof/verify.js";
import { askCommit } from "../../src/questions/commit.js";
import { forget, resume } from "../../src/retention/forget.js";
import { placeHold, releaseHold } from "../../src/retention/holds.js";
import { Fixture } from "../fixtures/fixture.js";
import { never } from "../support/archive.js";
import { date, expireBefore, missing, range } from "../support/removal.js";
import { PATIENTS, useGuarded } from "../support/subjects.js";
import { poll, rolledBack, skipAndWaive } from "../support/tampering.js";

const watch = useGuarded();
const LEMUR = /lemur|\b700003\b/;

async function synced(fixture: string, settings: Record<string, unknown> = { key: ["id"] }, upTo?: number) {
  const t = watch(fixture, settings, upTo);
  await t.syncCleanly();
  return t;
}

test.each([PATIENTS, "column-dropped-and-restored", "widened-and-restored", "nested-changes", "keyless-updates"])(
  "as the cut moves through %s, every later version is exact, and the earlier ones are refused",
  async (fixture) => {
    const t = await synced(fixture, {});
    for (let cut = 0; cut < t.table.latest; cut += 2) {
      await expireBefore(t, { version: cut + 1 });
      await t.expectReplayOf([cut, cut + 1, t.table.latest]);
      expect(await t.baselines()).toEqual(t.table.snapshots[cut]!.length > 0 ? [cut] : []);
      if (cut > 0) await expect(t.asOf(cut - 1)).rejects.toThrow(/has expired/);
    }
    await t.expectVerified();
    expect(await t.compare()).toMatchObject({ onlyInArchive: 0, onlyInTable: 0 });
  },
);

test("values go from rows, parameters and reviews, and who and when stay", async () => {
  const t = await synced(PATIENTS, { key: ["patient_id"] }, 12);
  await t.erase("patient_id=700001");
  await t.archive.query("SELECT audit.review($1, 11, 'approved', 'lemur left')", t.name);
  const whoAndWhen = async () =>
    (await t.commits()).map((commit) => ({ ...commit, parameters: null, raw: null, user_metadata: null }));
  const before = await whoAndWhen();
  expect((await expireBefore(t, { version: 12 }, false)).removed).toMatchObject({ version: 11, commits: 12 });
  expect(await t.stored()).toMatch(LEMUR);

  await expireBefore(t, { version: 12 });
  await t.expectAbsent(LEMUR, "okapi");
  expect(await whoAndWhen()).toEqual(before);
  expect(await missing(t)).toEqual(["1: 0-11 expired"]);
  expect(await t.select("SELECT verdict, note FROM audit.reviews WHERE table_name = $1")).toEqual([
    { verdict: "approved", note: "[expired]" },
  ]);
  const { caveats } = await reading(t.archive.database, (transaction) =>
    askCommit(transaction, { table: t.name, version: 11, skip: 0, most: 9 }),
  );
  expect(caveats.map(({ code }) => code)).toContain("expired");
  await t.expectVerified();

  // The baseline is in an erasure's reach, and later versions balance although it lacks the erased subject.
  await t.erase("patient_id=700004");
  await t.expectAbsent(/okapi/, "ibex");
  t.table.advance();
  await t.syncCleanly();
  await t.expectVerified();
});

test("by time, it takes the longest run of old commits, and passes over none that is younger", async () => {
  const t = watch("thirteen-versions", { key: ["id"], retain: "7y" });
  const young = new Date().getUTCFullYear() - 6;
  date(t, (version) => (version === 4 || version > 8 ? `${young}-06-01` : `2001-01-${10 + version}`));
  await t.syncCleanly();
  expect((await expireBefore(t, { time: "2001-01-12T00:00:00Z" })).removed).toMatchObject({ version: 1, changes: 2 });
  expect((await expireBefore(t, {})).removed).toMatchObject({ first_version: 2, version: 3 });
  expect(await expireBefore(t, {})).toEqual({ removed: null, stopped: null });
  await t.expectReplayOf(range(3, 12));
});

test("it stops before a pending version, and retry refills no expired gap", async () => {
  const t = await synced("thirteen-versions", { key: ["id"] }, 3);
  await skipAndWaive(t, 4);
  await poll(t, 7);
  expect(await expireBefore(t, { version: 7 })).toMatchObject({
    removed: { version: 5 },
    stopped: "version 6 is still pending",
  });

  const outcome = await recapture(t.archive.context, await t.archived(), { range: { from: 4, to: 7 } }, never);
  expect(outcome.failures.map(({ error }) => error.message)).toEqual([
    "The changes of versions 4 to 5 have expired, and are not stored again.",
  ]);
  expect(await t.tally()).toBe("+1 +1 +1 +1 skipped retention ~1 +1");
  await t.expectReplayOf([5, 6, 7]);
  await t.expectVerified();
});

test("a dropped generation goes whole once its successor is old too", async () => {
  const t = await synced("plain");
  t.table = new Fixture("thirteen-versions", t.table.path, 3);
  await t.syncCleanly();
  await expireBefore(t, { version: 2 });
  expect(await missing(t)).toEqual(["1: 0-4 expired", "1: 5-null dropped", "2: 0-1 expired"]);
  expect((await t.changes()).filter(({ generation }) => generation === 1)).toEqual([]);
  await t.expectReplayOf([1, 2, 3]);
  await t.expectVerified();
});

test("under any hold, nothing is erased, expired or forgotten", async () => {
  const t = await synced("plain");
  const { database } = t.archive;
  const hold = (matter: string) => ({ table: t.name, matter });
  await placeHold(database, hold("Doe v. Acme"));
  await placeHold(database, hold("tax audit"));
  expect(await placeHold(database, hold(" doe v.  acme"))).toMatchObject({ isNew: false, matter: "Doe v. Acme" });
  expect(await releaseHold(database, hold("TAX AUDIT"))).toMatchObject({ others: ["Doe v. Acme"] });
  await expect(releaseHold(database, hold("tax audit"))).rejects.toThrow('Its holds are for "Doe v. Acme".');

  const stored = await t.stored();
  const refusal = 'is under a legal hold for "Doe v. Acme"';
  await expect(t.erase("id=1")).rejects.toThrow(refusal);
  await expect(expireBefore(t, { version: 3 })).rejects.toThrow(refusal);
  await expect(forget(database, { table: t.name, reason: "asked", apply: true })).rejects.toThrow(refusal);
  expect(await t.stored()).toBe(stored);

  await releaseHold(database, hold("Doe v. Acme"));
  expect((await expireBefore(t, { version: 3 })).removed).not.toBeNull();
  const holds = await t.select("SELECT matter FROM audit.holds WHERE table_name = $1 AND released_at >= placed_at");
  expect(holds).toHaveLength(2);
  await t.expectVerified();
});

test("a forgotten table keeps no value and gets none, under any name, until it is resumed", async () => {
  const t = await synced(PATIENTS, {}, 5);
  await poll(t, 7);
  const request = { table: t.name, reason: "contract ended", apply: true };
  await forget(t.archive.database, request);
  t.table.advance(9);
  expect((await t.sync()).said).toContain("was forgotten");
  expect((await t.archive.sync({ ...t.entry, name: "another name" })).failures[0]!.error.message).toContain(
    "was forgotten",
  );
  await t.expectAbsent(/quokka|ibex|lemur|okapi|70000\d/, "RENAME COLUMN");
  expect(await t.status()).toMatchObject({ is_forgotten: true, state: "skipped", pending: 0, baseline_owed: false });
  await t.expectVerified();

  await resume(t.archive.database, request);
  await t.syncCleanly();
  await t.expectReplayOf([8, 9]);
  await expect(t.asOf(5)).rejects.toThrow(/has expired/);
  await t.expectVerified();
});

describe("after an expiry, both verifiers catch a superuser who would", () => {
  const batch = (version: number, isBaseline = false) =>
    `batch_id = (SELECT b.id FROM archive.batches b JOIN archive.commits c ON c.id = commit_id
       WHERE (table_id, version, is_baseline) = (:table, ${version}, ${isBaseline}))`;

  test.each([
    ["remove the next version's rows", `DELETE FROM archive.blocks WHERE ${batch(3)}`, 3, /added or removed/],
    ["remove the baseline at the cut", `DELETE FROM archive.blocks WHERE ${batch(2, true)}`, 2, /added or removed/],
    ["put rows back", `INSERT INTO archive.blocks SELECT * FROM public.blocks_:table WHERE ${batch(1)}`, 1, /put back/],
    [
      "make up a predicate",
      "UPDATE archive.commits SET parameters = '{}' WHERE (table_id, version) = (:table, 1)",
      1,
      /put back/,
    ],
    [
      "alter who did it",
      "UPDATE archive.commits SET user_name = 'x' WHERE (table_id, version) = (:table, 1)",
      1,
      /who, when/,
    ],
    [
      "move the cut",
      "UPDATE archive.ledger SET version = 3 WHERE (table_id, kind) = (:table, 'expiry')",
      3,
      /put back/,
    ],
    [
      "remove the entry",
      "DELETE FROM archive.ledger WHERE (table_id, kind) = (:table, 'expiry')",
      0,
      /added or removed/,
    ],
  ])("%s", async (_, sql, version, problem) => {
    const t = await synced("plain");
    const { id } = await t.archived();
    await t.archive.query(`CREATE TABLE public.blocks_${id} AS TABLE archive.blocks`);
    await expireBefore(t, { version: 3 });
    const found = await rolledBack(t, sql.replaceAll(":table", String(id)), async (transaction) => {
      const table = (await storedTables(transaction)).find(({ name }) => name === t.name)!;
      return [
        (await verifyTable(transaction, t.name)).problem,
        (await recomputeTable(transaction, table, undefined)).problem,
      ];
    });
    await t.archive.query(`DROP TABLE public.blocks_${id}`);
    expect(found[0]).toMatchObject({ version, problem: expect.stringMatching(problem) });
    expect(found[1]).toEqual(found[0]);
  });
});
