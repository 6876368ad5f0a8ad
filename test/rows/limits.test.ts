// Inputs that are too large for the archive, and the arithmetic of intervals and time zones.
import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { firstPage, unreadEntry } from "../../src/model/history.js";
import { intervalCount, intervalText } from "../../src/model/interval-values.js";
import { storableJson } from "../../src/model/json-text.js";
import { structOf } from "../../src/model/schema.js";
import { storableEntry } from "../../src/model/storable-entry.js";
import { offsetSeconds } from "../../src/model/time-zones.js";
import { encode } from "../../src/rows/encode.js";
import { Engine } from "../../src/rows/engine.js";
import { refuseLargeRows } from "../../src/rows/large-rows.js";
import { never, settingsOf } from "../support/archive.js";
import { afterFile } from "../support/cleanup.js";

const engine = new Engine();
afterFile(() => engine.close());

test("an entry within Postgres's limits keeps every byte", () => {
  fc.assert(
    fc.property(fc.json(), (json) => storableEntry(json) === json),
    { seed: 1 },
  );
  const atTheLimits = '{"a": 1e131071, "b": 1e-16383, "1e999999": "\\"1e999999"}';
  expect(storableEntry(atTheLimits)).toBe(atTheLimits);
});

test("numbers that Postgres would print as gigabytes become text", () => {
  const stored = JSON.parse(storableEntry(`[${Array(10_000).fill("1e100000").join()}]`)) as unknown[];
  expect(stored.filter((number) => number === "1e100000").length).toBeGreaterThan(9800);
});

test("a field that jsonb can't hold is abridged, and the others stay", () => {
  const stored = JSON.parse(storableEntry(`{"userName":"ann","note":"${"x".repeat(101 * 2 ** 20)}"}`));
  expect(stored).toEqual({
    userName: "ann",
    note: expect.stringMatching(/^"x{999}… \(105906178 bytes, SHA-256 \w{64}\)$/),
  });
});

test("a string of millions of escapes does not exhaust the stack", () => {
  const escapes = "\\n".repeat(10_000_000);
  expect(storableJson(`["${escapes}","\\u0000"]`).slice(-22)).toBe('n",{"$base64":"AA=="}]');
});

test("large entries are stored a few at a time, and at least one", () => {
  const entries = (megabytes: number) =>
    [0, 1, 2].map((v) => ({ ...unreadEntry(v), raw: "x".repeat(megabytes * 2 ** 20) }));
  expect([1, 7, 20].map((megabytes) => firstPage(entries(megabytes)).length)).toEqual([3, 2, 1]);
});

test("an interval has one text in DuckDB and JavaScript, which reads back", async () => {
  for (const [type, bits] of [
    ["interval year to month", 31n],
    ["interval day to second", 63n],
  ] as const) {
    const counts = [2n ** bits, 10n ** 8n].flatMap((most) =>
      fc.sample(fc.bigInt(-most, most - 1n), { seed: 1, numRuns: 200 }),
    );
    const sql = `SELECT n, ${encode("n", type)} AS json FROM unnest([${counts.join()}]::BIGINT[]) t(n)`;
    const rows = await engine.withWorkspace(never, (workspace) => workspace.query<{ n: bigint; json: string }>(sql));
    expect(rows.map(({ json }) => JSON.parse(json))).toEqual(rows.map(({ n }) => intervalText(n, type)));
    expect(rows.map(({ json }) => intervalCount(JSON.parse(json), type))).toEqual(counts);
  }
});

test.each([
  ["2024-07-01T04:00", -7],
  ["2024-01-01T04:00", -8],
  ["2024-11-03T01:30", -7],
  ["2024-11-03T02:00", -8],
  ["2024-03-10T02:30", -8],
  ["2024-03-10T03:00", -7],
])("%s in Los Angeles is %i hours from UTC, as in Spark", (time, hours) => {
  expect(offsetSeconds(Date.parse(`${time}Z`), "America/Los_Angeles")).toBe(hours * 3600);
});

test("writerTimeZone must be a time zone", () => {
  expect(settingsOf({ path: "t", writerTimeZone: "america/los_angeles" }).writerTimeZone).toBe("America/Los_Angeles");
  expect(() => settingsOf({ path: "t", writerTimeZone: "Pacific" })).toThrow("must be a time zone");
});

test("a large row is refused before it is compared, unless it may be no change", async () => {
  const rows = (bytes: number) => ({
    schema: structOf([{ name: "a", type: { type: "array", elementType: "string" } }]),
    query: `SELECT 1 AS version, 1 AS n, [repeat('x', ${bytes}), NULL] AS c0`,
  });
  const check = (before: number, after: number, storesInserts = true) =>
    engine.withWorkspace(never, (workspace) => {
      workspace.expectValuesOf(2000);
      return refuseLargeRows(
        workspace,
        { removed: rows(before), added: rows(after) },
        { maxRowBytes: 1000, storesInserts },
      );
    });
  await expect(check(1, 2000)).rejects.toThrow("maxRowBytes (1000)");
  await expect(check(2000, 1)).rejects.toThrow("maxRowBytes (1000)");
  await expect(check(2000, 2000)).resolves.toBeUndefined();
  await expect(check(1, 2000, false)).resolves.toBeUndefined();
});
