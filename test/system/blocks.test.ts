// Blocks, as a capture packs them and as the key index files them.
import { Readable } from "node:stream";
import { beforeAll, expect, test } from "@jest/globals";
import fc from "fast-check";
import { BLOCK_COLUMNS, blockTuples } from "../../src/archive/recording/block-tuples.js";
import type { Transaction } from "../../src/archive/database/database.js";
import { createArchive, type TestArchive } from "../support/archive.js";

let archive: TestArchive;
let partition: number;
beforeAll(async () => {
  archive = await createArchive();
  [{ partition }] = await archive.query("SELECT archive.open_partition(3) AS partition");
});

const line = (...fields: unknown[]) => `${fields.join("\x01")}\n`;
const insert = (seq: number, key: string, after = "{}", version = 5) =>
  line(version, seq, "i", "", 0, key, "", after, "");

/** What `look` sees once these pieces are copied in. */
async function copied<T>(pieces: (Buffer | string)[], look: (transaction: Transaction) => Promise<T>) {
  const batches = [5, 6].map((version) => ({ id: `900719925474099${version}`, version }));
  const tuples = blockTuples(Readable.from(pieces.map((piece) => Buffer.from(piece))), {
    batches,
    tableId: 3,
    partition,
  });
  const undo = new Error("undo");
  let seen: T;
  const work = async (transaction: Transaction) => {
    await transaction.copyIn(BLOCK_COLUMNS, tuples);
    seen = await look(transaction);
    throw undo;
  };
  await archive.database.transaction(work).catch((error: unknown) => {
    if (error !== undo) throw error;
  });
  return seen!;
}

test("changes come back as they went in, wherever their lines are cut", async () => {
  const long = `{"id": -7, "v": "${"😀".repeat(30)}"}`;
  const lines = Buffer.from(
    line(5, 1, "u", "k", 1, '{"id":-7}', '{"v":"é\\n"}', long, '["v"]') + line(5, 2, "d", "", 0, "", "null", "", ""),
  );
  const columns =
    "batch_id::text, seq, op::text, paired_by::text, partial, key, before::text, after::text, changed_columns";
  await fc.assert(
    fc.asyncProperty(fc.array(fc.nat(lines.length)), async (cuts) => {
      const ends = [...cuts.toSorted((a, b) => a - b), lines.length];
      const pieces = ends.map((end, index) => lines.subarray(ends[index - 1] ?? 0, end));
      const rows = await copied(pieces, (t) => t.query<object>(`SELECT ${columns} FROM archive.stored_changes`));
      expect(rows.map(Object.values)).toEqual([
        [
          "9007199254740995",
          1,
          "u",
          "k",
          true,
          '{"id":-7}',
          '{"v": "é\\n"}',
          `{"v": "${"😀".repeat(30)}", "id": -7}`,
          '["v"]',
        ],
        ["9007199254740995", 2, "d", null, false, null, "null", null, null],
      ]);
    }),
    { seed: 1, numRuns: 30 },
  );
});

test("a block ends at each 250th change, at its size, and where its batch or its run of numbers does", async () => {
  const run = (from: number, to: number, after?: string, version?: number) =>
    Array.from({ length: to - from + 1 }, (_, at) => insert(from + at, "", after, version)).join("");
  const pieces = [run(9990, 10_260), run(1, 2), run(3, 4, "{}", 6), run(3, 7, `"${"x".repeat(100_000)}"`)];
  const blocks = await copied(pieces, (t) =>
    t.query<any>("SELECT first_seq, cardinality(ops) AS rows, seed FROM archive.blocks ORDER BY batch_id, first_seq"),
  );
  expect(blocks.map(({ first_seq, rows }) => `${first_seq}+${rows}`).join(" ")).toBe(
    "1+2 3+3 6+2 9990+11 10001+250 10251+10 3+2",
  );
  expect(new Set(blocks.map(({ seed }) => seed)).size).toBe(blocks.length);
});

test.each([
  ["is cut short", insert(1, "").slice(0, -1)],
  ["lacks a field", line(5, 1, "d", "", 0, "", `"${"x".repeat(50)}"`) + insert(2, "")],
  ["has a field too many", line(5, 1, "d", "", 0, "", "{}", "", "", "")],
  ["is of another version", insert(1, "", "{}", 7)],
])("a line that %s is refused", async (_, wrong) => {
  await expect(copied([wrong], async () => null)).rejects.toThrow("not encoded as expected");
});

const near = fc.tuple(fc.constantFrom(0n, -100n, 2n ** 31n - 50n, 10n ** 15n - 60n, -(2n ** 62n)), fc.bigInt(0n, 120n));
const integerKeys = near.map(([base, step]) => `{"id":${base + step}}`);
const otherKeys = fc.constantFrom(
  '{"id":1.50}',
  '{"id":7.00}',
  '{"id":"a:1}"}',
  '{"a":1,"b":2}',
  '{"a,b":5}',
  '{"id":null}',
);

test("the index finds each key, dense or scattered, and the capture files a block as Postgres would", async () => {
  const keyLists = fc.array(fc.oneof({ arbitrary: integerKeys, weight: 200 }, { arbitrary: otherKeys, weight: 1 }), {
    size: "max",
    maxLength: 400,
  });
  await fc.assert(
    fc.asyncProperty(keyLists, async (keys) => {
      const found = await copied([keys.map((key, at) => insert(at + 1, key)).join("")], (t) =>
        t.query<any>(
          `SELECT (SELECT count(*) FROM archive.blocks WHERE slots IS DISTINCT FROM archive.slots_of(3, keys)) AS misfiled,
             (SELECT count(*) FROM archive.stored_changes x WHERE NOT EXISTS (
               SELECT FROM archive.changes_under(3, ARRAY[x.key::jsonb]) f WHERE f.seq = x.seq) AND seq % 7 = 0) AS lost,
             (SELECT count(*) FROM archive.changes_under(3, $1::text[]::jsonb[])) AS own,
             (SELECT count(*) FROM archive.changes_under(4, $1::text[]::jsonb[])) AS others`,
          [keys.map((key) => key.replace("1.50", "1.5").replace("7.00", "7"))],
        ),
      );
      expect(found).toEqual([{ misfiled: 0, lost: 0, own: keys.length, others: 0 }]);
    }),
    { seed: 1, numRuns: 15 },
  );
});

test("a load in key order takes a few slots, and a scattered update matches no other key's look-up", async () => {
  const load = (step: number) => Array.from({ length: 250 }, (_, at) => insert(at + 1, `{"id":${at * step}}`)).join("");
  const sql =
    "SELECT cardinality(slots) AS slots, slots && archive.slots_of(3, ARRAY['{\"id\":5}']) AS matches FROM archive.blocks";
  expect(await copied([load(1)], (t) => t.query(sql))).toMatchObject([{ slots: 4 }]);
  expect(await copied([load(1000)], (t) => t.query(sql))).toEqual([{ slots: 250, matches: false }]);
});
