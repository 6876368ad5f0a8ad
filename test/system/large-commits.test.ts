// Commits that Postgres starts to copy before they are all encoded, and ones that don't fit in memory the fast way.
import { join } from "node:path";
import { beforeAll, expect, test } from "@jest/globals";
import { syncTable } from "../../src/capture/sync.js";
import { LossError } from "../../src/model/errors.js";
import type { Source } from "../../src/model/source.js";
import { Engine } from "../../src/rows/engine.js";
import { createArchive, never, settingsOf, type TestArchive } from "../support/archive.js";
import { scratchFolder } from "../support/cleanup.js";
import { writeLargeTable } from "../support/writers/writer.js";

const path = join(scratchFolder(), "longest-last");
let archive: TestArchive;
let someIds: number[];
beforeAll(async () => {
  archive = await createArchive();
  someIds = writeLargeTable("longest_last", path);
});

const commitOf = async (name: string) =>
  (await archive.query("SELECT * FROM audit.commits WHERE table_name = $1", name))[0];
const storedRows = async () => (await archive.query("SELECT count(*) FROM archive.stored_changes"))[0].count;
const diskBytes = async () =>
  (await archive.query("SELECT sum(pg_table_size(relid))::bigint FROM pg_partition_tree('archive.blocks')"))[0].sum;

test("a source that disowns the rows once they are read leaves a gap, and none of them", async () => {
  const entry = settingsOf({ path, name: "disowned", snapshot: "never" });
  const real = await archive.context.sources.of(entry, never);
  const disowning: Source = Object.create(real);
  disowning.diff = async (...args) => ({
    ...(await real.diff(...args)),
    confirm: () => Promise.reject(new LossError("dropped", "Another table has taken its place.")),
  });
  await syncTable(
    { ...archive.context, sources: { ...archive.context.sources, of: async () => disowning } },
    entry,
    never,
  );
  expect(await commitOf("disowned")).toMatchObject({ status: "gap", gap_reason: "dropped" });
  expect(await storedRows()).toBe(0);
});

test("a failure at the last row stores nothing, and trying again leaves no more dead rows", async () => {
  const entry = { path, name: "late", key: "id", maxRowBytes: 4000 };
  await archive.sync(entry);
  expect(await commitOf("late")).toMatchObject({ status: "pending", error: expect.stringContaining("maxRowBytes") });
  expect(await storedRows()).toBe(0);

  const afterFirst = await diskBytes();
  expect((await archive.sync(entry)).failures).toHaveLength(1);
  expect(await diskBytes()).toBeLessThanOrEqual(afterFirst);
});

test.each([
  ["a row that is too large", { maxRowBytes: 4000 }, "BEFORE INSERT", 1, "maxRowBytes"],
  ["a time-out", { captureTimeout: "3s" }, "AFTER INSERT", 60, "time-out"],
])("%s is recorded, though Postgres is still busy with the rows", async (_, settings, when, seconds, error) => {
  const busy = await createArchive();
  await busy.database.transaction((transaction) =>
    transaction.script(`
      CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(${seconds}); RETURN NULL; END';
      CREATE TRIGGER dawdle ${when} ON archive.blocks FOR EACH STATEMENT EXECUTE FUNCTION dawdle()`),
  );
  await busy.sync({ path, name: "t", key: "id", snapshot: "never", ...settings });
  expect(
    await busy.query("SELECT status, attempts, error, retry_at IS NOT NULL AS waits FROM archive.commits"),
  ).toEqual([{ status: "pending", attempts: 1, error: expect.stringContaining(error), waits: true }]);
  expect(
    await busy.query("SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"),
  ).toEqual([]);
});

test("rows that are copied while later ones are encoded all arrive, and each is found by its key alone", async () => {
  await archive.sync({ path, name: "whole", key: "id" });
  const sql = "SELECT count(DISTINCT key) FROM audit.changes WHERE table_name = 'whole' AND after ->> 'body' = $1";
  expect(await archive.query(sql, "é\\\n".repeat(200))).toEqual([{ count: 59_999 }]);
  // These ids are multiples of the index's modulus, so all are filed in one place.
  for (const id of someIds) {
    expect(await archive.query("SELECT key FROM audit.row_history('whole', $1)", { id })).toEqual([{ key: { id } }]);
  }
  expect(await archive.cli("verify", "whole")).toMatchObject({ code: 0 });
});

test("a capture that runs out of memory is done again in less", async () => {
  const hidden = join(scratchFolder(), "table");
  writeLargeTable("large_in_memory", hidden);
  const engine = new Engine({ memoryLimitBytes: 64 * 2 ** 20 });
  const tries: boolean[] = [];
  const watched: Engine = Object.create(engine);
  watched.withWorkspace = (signal, work) =>
    engine.withWorkspace(signal, (workspace) => work(workspace).finally(() => tries.push(workspace.wasShortOfMemory)));
  const entry = settingsOf({ path: hidden, name: "hidden", key: "id", start: 1, snapshot: "never" });
  await syncTable({ ...archive.context, engine: watched }, entry, never).finally(() => engine.close());

  expect(tries).toEqual([false, true]);
  expect(await archive.query("SELECT key, changed_columns FROM audit.changes WHERE table_name = 'hidden'")).toEqual([
    { key: { id: 7 }, changed_columns: ["quantity"] },
  ]);
});

test("a value of 400 MB is refused by the name of its limit, and can be left out", async () => {
  const huge = join(scratchFolder(), "table");
  writeLargeTable("huge_value", huge);
  const { failures } = await archive.sync({ path: huge, name: "huge", key: "id" });
  expect(failures.map(({ error }) => error.message)).toEqual([expect.stringContaining("larger than maxRowBytes")]);
  expect(await archive.sync({ path: huge, name: "huge", key: "id", mask: { body: "ignore" } })).toMatchObject({
    failures: [],
    pending: 0,
  });
});
