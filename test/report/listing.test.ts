import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { PassThrough } from "node:stream";
import { jsonMembers } from "../../src/model/json-members.js";
import { type Format, writeListing } from "../../src/report/listing.js";

const [NUMERIC, TEXT] = [1700, 25];

async function written(format: Format, type: number, values: (string | null)[]) {
  const out = new PassThrough();
  const page = { columns: [{ name: "=c", type }], rows: values.map((value) => [value]) };
  await writeListing(out, [page], format, (_, text) => text);
  return Buffer.concat(await out.end().toArray()).toString();
}

test("CSV has a byte order mark and CRLF, and tells null from empty", async () => {
  expect(await written("csv", TEXT, ["é", null, "", 'a,"b"\nc'])).toBe('\ufeff\'=c\r\né\r\n\r\n""\r\n"a,""b""\nc"\r\n');
});

test.each(["=1+1", "+1", "-1", "@SUM(A1)", " =1", "＝1", "'=1"])("the text %s is no formula in CSV", async (text) => {
  expect((await written("csv", TEXT, [text])).split("\r\n")[1]).toBe(`'${text}`);
});

test("a negative number stays a number in CSV", async () => {
  expect((await written("csv", NUMERIC, ["-1.50", "-Infinity"])).split("\r\n").slice(1, 3)).toEqual([
    "-1.50",
    "'-Infinity",
  ]);
});

test.each<Format>(["table", "jsonl"])("%s passes no control character to a terminal", async (format) => {
  const text = await written(format, TEXT, ["\x1b[2J\u009b\u202e"]);
  expect(text).toContain("\\u001b[2J\\u009b\\u202e");
});

test("a listing asks for no more pages while its reader is behind", async () => {
  const out = new PassThrough();
  let asked = 0;
  async function* pages() {
    while (asked++ < 10) yield { columns: [{ name: "c", type: TEXT }], rows: [["x".repeat(100_000)]] };
  }
  const done = writeListing(out, pages(), "jsonl", (_, text) => text);
  await new Promise(setImmediate);
  expect(asked).toBe(1);
  out.resume();
  expect(await done).toBe(10);
});

test("an object's members are split whatever their names and values hold", () => {
  const names = fc.oneof(fc.string({ unit: fc.constantFrom(...'"\\{}[]:, a') }), fc.constant("__proto__"));
  const members = fc.uniqueArray(
    fc.tuple(
      names,
      fc.oneof(
        fc.json(),
        names.map((n) => JSON.stringify(n)),
      ),
    ),
    { selector: ([name]) => name },
  );
  fc.assert(
    fc.property(members, (pairs) => {
      const json = `{ ${pairs.map(([name, value]) => `${JSON.stringify(name)}: ${value}`).join(", ")} }`;
      expect([...jsonMembers(json)]).toEqual(pairs);
    }),
    { seed: 1 },
  );
});
