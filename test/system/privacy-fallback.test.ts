// The quiet-table fallback and `verify --source`, which both compare the archive's rows with the table's.
import { describe, expect, test } from "@jest/globals";
import { PATIENTS, QUOKKA, useGuarded } from "../support/subjects.js";

const watch = useGuarded();

const EXACT = [
  "every-type",
  "every-type-delta-rs",
  "special-floats",
  "last-digit",
  "maps",
  "variants",
  "nul-in-strings",
  "hostile-names",
  "legacy-calendar",
  "odd-keys",
  "key-renamed",
  "elements-widened",
  "widened-and-restored",
  "column-dropped-and-restored",
  "replaced-with-other-types",
];

test.each(EXACT)("%s: the fallback finds the changes that a diff does", async (fixture) => {
  const [direct, quiet] = [watch(fixture), watch(fixture)];
  await direct.syncCleanly();
  expect(await quiet.syncQuietly()).toMatchObject({ failures: [], gaps: [], pending: 0 });
  expect(await quiet.tally()).toBe(await direct.tally());
  expect((await quiet.commits()).slice(1).filter(({ method }) => method !== "archive")).toEqual([]);
  await quiet.expectReplayOf(quiet.table.snapshots.keys());
  expect(await direct.compare()).toMatchObject({ otherColumns: [], onlyInArchive: 0, onlyInTable: 0 });
  await quiet.expectVerified();
});

test("a RESTORE that undoes a rename is a gap, since columns can't be matched by name", async () => {
  const t = watch(PATIENTS, { key: ["id"] }, 13);
  expect((await t.syncQuietly()).gaps).toMatchObject([{ version: 13, message: expect.stringMatching(/RESTORE/) }]);
  expect(await t.tally()).toBe("+3 ~1 ~3 ~1 0 ~1 0 ~1 +1 0 ~1 -1 -1 retention");
});

describe("with masks", () => {
  test("hashed and ignored columns are compared as they are stored, also one that is added", async () => {
    const t = watch(
      PATIENTS,
      { key: ["patient_id"], mask: { "*ssn": "hash", etl_run: "ignore", contact: "hash" } },
      12,
    );
    expect(await t.syncQuietly()).toMatchObject({ failures: [] });
    expect(await t.tally()).toBe("+3 ~1 0 ~1 0 ~1 0 ~1 +1 0 ~1 -1 -1");
    await t.expectAbsent(/-55-|@example/, "Name ibex");
  });

  test("with a redacted column, appends and deletes are exact, and an update is a gap that says why", async () => {
    const t = watch("plain", { key: ["id"], mask: { v: "redact" } }, 0);
    const gaps = [];
    for (const version of t.table.snapshots.keys()) {
      t.table.advance(version);
      gaps.push(...(await t.syncQuietly()).gaps);
    }
    expect(await t.tally()).toBe("+3 retention -1 +1 retention");
    expect(gaps[0]?.message).toMatch(/does not know the old values of v/);
  });

  test("a mask that was taken off invents no change", async () => {
    const t = watch("plain", { key: ["id"], mask: { v: "ignore" } }, 2);
    await t.syncCleanly();
    t.settings.mask = {};
    await t.unmask("v");
    await t.syncCleanly();
    await expect(t.compare()).rejects.toThrow(/archived with other masks/);
    t.table.advance(3);
    expect((await t.syncQuietly()).gaps).toMatchObject([{ message: expect.stringMatching(/other masks/) }]);
  });
});

describe("with erasures", () => {
  test.each([{}, { id: "hash" }])("an erased row is not invented again (masks: %j)", async (mask) => {
    const t = watch(PATIENTS, { key: ["id"], mask }, 7);
    await t.syncCleanly();
    await t.erase("id=700001");
    t.table.advance(11);
    await t.syncQuietly();
    expect(await t.tally()).toMatch(/ \+1 0 0 -1$/);
    expect((await t.commits())[10].method).toBe("archive+without-erased");
    expect(t.archive.logs.at(-1)?.message).toMatch(/can't tell whether it changed an erased subject/);
    await t.expectAbsent(QUOKKA, "Name ibex");
    await t.expectVerified();
  });

  test("an erased column invents no update", async () => {
    const t = watch("plain", { key: ["id"] }, 1);
    await t.syncCleanly();
    await t.erase({ column: "v" });
    t.table.advance();
    await t.syncQuietly();
    expect(await t.tally()).toBe("+3 ~1 -1 +1 retention");
  });
});

test("comparing with the source sees a row that differs, and says which versions it left out", async () => {
  const t = watch("plain", { key: ["id"] }, 3);
  await t.syncCleanly();
  t.table.advance();
  expect(await t.compare()).toMatchObject({ version: 3, latest: 4, rows: 3, onlyInTable: 0 });
  await t.archive.database.transaction((transaction) =>
    transaction.script(`SET LOCAL session_replication_role = replica;
      UPDATE archive.blocks SET after[1] = after[1] || '{"v": "forged"}' WHERE batch_id = (
        SELECT max(id) FROM archive.commits WHERE version = 3)`),
  );
  expect(await t.compare()).toMatchObject({
    onlyInArchive: 1,
    onlyInTable: 1,
    examples: [{ row: '{"id":4}', columns: ["v"] }],
  });
});
