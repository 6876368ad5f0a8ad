// An erasure is whole, or says that it is not.
import { describe, expect, test } from "@jest/globals";
import { maskStates } from "../../src/questions/mask-state.js";
import { parseKey } from "../../src/questions/row-key.js";
import { guessedReadings, keySpellings, typedReadings } from "../../src/model/spellings.js";
import { describeLeft, describeSpellings } from "../../src/retention/erasure-text.js";
import { releasedArchive } from "../release/released-archive.js";
import { guard, type Guarded, PATIENTS, useGuarded } from "../support/subjects.js";

const watch = useGuarded();

async function noted(fixture: string, settings: Record<string, unknown>, notes: Record<number, string>, upTo = 3) {
  const t = watch(fixture, settings, upTo);
  for (const [version, note] of Object.entries(notes)) {
    t.table.edit(Number(version), "commitInfo", (info) => (info.userMetadata = note));
  }
  await t.syncCleanly();
  return t;
}

const metadata = async (t: Guarded) => (await t.commits()).map(({ user_metadata }) => user_metadata);

describe("values in texts", () => {
  const hashed = { key: ["id"], mask: { ssn: "hash", "contact.email": "hash" } };

  test("a subject's hashed values go from other commits and from the reason, and no one else's do", async () => {
    const t = await noted(PATIENTS, hashed, { 3: "copy of 901554321 (Quokka@Example.com), not 903-55-4323" });
    const stored = await t.stored();
    expect((await t.erase("id=700001", { hasMaskKey: false })).left.lacksMaskKey).toBe(true);
    expect(await t.stored()).toBe(stored);

    expect(await t.erase("id=700001", { reason: "asked by 901-55-4321." })).toMatchObject({
      reason: "asked by [erased].",
      left: { lacksMaskKey: false },
    });
    expect((await metadata(t))[3]).toBe("copy of [erased] ([erased]), not 903-55-4323");
    await t.erase({ column: "ssn" });
    expect((await metadata(t))[3]).toBe("copy of [erased] ([erased]), not [erased]");
    expect((await t.changes(3))[0].after.ssn).toHaveLength(64);

    const lost = await t.erase("id=700002", { hasMaskKey: false, withoutMaskKey: true });
    expect(describeLeft(await t.archived(), lost)).toEqual([expect.stringContaining("DELTA_AUDIT_MASK_KEY")]);
    await t.expectAbsent(/ibex/, "Name lemur");
    await t.expectVerified();
  });

  test("a number goes however it is written", async () => {
    const t = await noted("members", {}, { 3: "badge 7,000.00 or 7.0E3, not 70000" }, 5);
    await t.erase("code=ab12");
    expect((await metadata(t))[3]).toBe("badge [erased] or [erased], not 70000");
  });

  test.each([
    ["(sal#4 = 98765.40)", "98765.4"],
    ["IN (123,456)", "456"],
    ["(at#4 = 2026-01-02 03:04:05.5)", "2026-01-02T03:04:05.500000Z"],
    ["call +1 555 0100", "+1 555 0100"],
    ["by ANN O'BRIEN, today", "Ann O'Brien"],
  ])("%s may stand for %s", (text, value) => {
    expect([...typedReadings(text), ...guessedReadings(text)].map((reading) => reading.value)).toContain(value);
  });

  test("where rows were only counted, a note that names the subject goes whole, and others are in doubt", async () => {
    const settings = { key: ["id"], capture: "mutations", snapshot: "never" };
    const t = await noted(PATIENTS, settings, { 0: "load", 8: "hired 700004, okapi@example.com" }, 8);
    expect((await t.erase("id=700004")).left.uncheckedNotes).toBe(1);
    await t.expectAbsent(/okapi/, "load");
    await t.erase({ column: "notes" });
    expect((await metadata(t))[0]).toBe("[redacted]");
    await t.expectVerified();
  });

  test("metadata that release 0.1.0 stored is named until each masked column is erased", async () => {
    const archive = await releasedArchive();
    const t = guard(archive, PATIENTS, {}, 0, "people");
    const unscrubbed = async () => (await maskStates(archive.database, ["people"], 0))[0]!.unscrubbed.sort();
    const stored = await metadata(t);
    expect(await unscrubbed()).toEqual(["contact.email", "loaded_at", "ssn"]);
    await t.erase({ column: "ssn" });
    expect([await unscrubbed(), await metadata(t)]).toEqual([["contact.email", "loaded_at"], stored]);
    await t.erase({ column: "contact.email" });
    expect([await unscrubbed(), await metadata(t)]).toEqual([[], stored.map((note) => note && "[redacted]")]);
    await t.expectVerified();
  });
});

describe("other spellings of the key", () => {
  test.each([
    ["ann@x.com", ["Ann@X.com", "aNN@x.com", "ann@x.com ", " Ann@x.com", "ann@x.com\n"]],
    ["annabel.lee@example.com", ["Annabel.Lee@example.com", "annabel.lee@EXAMPLE.COM "]],
    ["123-45-6789", ["123456789", "123 45 6789"]],
    ["123456789", ["123-45-6789"]],
  ])("are tried under a hash of %s", (typed, others) => {
    const tried = new Set(keySpellings(typed));
    expect(others.filter((other) => !tried.has(other))).toEqual([]);
  });

  test.each([{}, { ssn: "hash" }])("are listed, so that they can be pasted back (masks: %j)", async (mask) => {
    const t = await noted(PATIENTS, { key: ["id"], mask }, {}, 0);
    const summary = await t.erase("ssn=901554321");
    expect(summary.otherSpellings).toEqual([{ column: "ssn", value: "901-55-4321" }]);
    for (const value of ["a\n", "null", "a,id=1"]) {
      const [line] = describeSpellings(await t.archived(), { ...summary, otherSpellings: [{ column: "ssn", value }] });
      expect(parseKey(/--key '(.*)'$/.exec(line!)![1]!, ["id", "ssn"])).toEqual([["ssn", JSON.stringify(value)]]);
    }
  });
});

test("a subject whose column is gone can be named by another, though its rows are erased", async () => {
  const t = await noted("overwritten-staff", { key: ["id"] }, {}, 0);
  await t.erase("social=901-55-0001");
  expect(await t.erase("id=1", { apply: false })).toMatchObject({ changes: [], isAwaited: false });
  t.table.advance(2);
  expect((await t.sync()).said).toMatch(/erase them by a column that it has/);
  expect(await t.erase("id=1")).toMatchObject({ changes: [], isAwaited: true });
  await t.unmask("social");
  await t.syncCleanly();
  await t.expectAbsent(/901-?55-?0001/, "902-55-0002");
  expect(await t.erase("id=9", { apply: false })).toMatchObject({ isAwaited: false });
  await t.expectVerified();
});

test("an update that is stored as a delete and an insert is named, from either side", async () => {
  const t = await noted("overwritten-staff", { key: ["pay"] }, {}, 2);
  const moved = async (key: string) => (await t.erase(key, { apply: false })).left.moved;
  expect(await moved("pay=100")).toEqual([{ generation: 1, version: 2 }]);
  expect(await moved("pay=150")).toEqual([{ generation: 1, version: 2 }]);
  expect(await moved("id=1")).toEqual([]);
});

test("a value that others have too does not make another row the subject's, and no erased column is advised", async () => {
  const t = await noted("members", { key: ["code"] }, {}, 4);
  expect((await t.erase("code=ef56")).left.moved).toEqual([]);
  await t.erase({ column: "email" });
  t.table.advance();
  await t.syncCleanly();
  const [{ instead }] = (await t.erase("badge=7000")).left.unsearched as [any];
  expect(instead).not.toContain("email");
});

test("an erasure takes its block's seed, and the slot and the salt of its row", async () => {
  const t = watch("plain", { key: ["id"] }, 0);
  await t.syncCleanly();
  const { id } = await t.archived();
  const block = async () =>
    (
      await t.archive.query(
        `SELECT seed, encode(archive.salts_of(k), 'hex') AS salts, array_position(keys, '{"id":2}') AS place,
           slots && archive.slots_of(table_id, ARRAY['{"id":2}']) AS is_filed
         FROM archive.blocks k WHERE table_id = $1`,
        id,
      )
    )[0];
  const first = await block();
  expect(first).toMatchObject({ seed: expect.any(String), is_filed: true });
  await t.erase("id=2");
  expect(await block()).toMatchObject({ seed: null, place: null, is_filed: false });
  const stored = await t.stored();
  const salts: string[] = first.salts.match(/.{32}/g).slice(0, 3);
  expect(salts.map((salt) => stored.includes(salt))).toEqual([1, 2, 3].map((place) => place !== first.place));
  expect(stored).not.toContain(first.seed);
  await t.expectVerified();
});
