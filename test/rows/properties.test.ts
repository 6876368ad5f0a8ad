// Netting, pairing, the encoding and replay, on rows made in DuckDB and checked against plain JavaScript.
import { beforeAll, expect, test } from "@jest/globals";
import { readFileSync } from "node:fs";
import { Readable } from "node:stream";
import fc from "fast-check";
import { canonicalNumber } from "../../src/model/json-text.js";
import { type DataType, structOf } from "../../src/model/schema.js";
import { encodeDiff } from "../../src/rows/changes.js";
import { Comparison } from "../../src/rows/compare.js";
import { stageEncodedRows } from "../../src/rows/decode.js";
import { stagedString, stagedType } from "../../src/rows/staged-types.js";
import { encode } from "../../src/rows/encode.js";
import { Engine } from "../../src/rows/engine.js";
import { createArchive, never, type TestArchive } from "../support/archive.js";
import { afterFile } from "../support/cleanup.js";

const engine = new Engine();
afterFile(() => engine.close());
let archive: TestArchive;
beforeAll(async () => void (archive = await createArchive()));

type Row = { id: number | null; v: number | null; rowId: number };

async function changesBetween(
  before: Row[],
  after: Row[],
  { keyed, hasRowIds, widened, wide }: Record<string, boolean>,
) {
  const staged = (rows: Row[], type: string) => ({
    schema: structOf([
      { name: "id", type: "integer" },
      { name: "v", type },
    ]),
    query:
      rows
        .map(
          ({ id, v, rowId }) =>
            `SELECT 1::BIGINT AS version, 1::BIGINT AS n, ${hasRowIds ? rowId : null}::BIGINT AS row_id, ${id}::INTEGER AS c0, ${v}::${type} AS c1`,
        )
        .join(" UNION ALL ") || null,
  });
  return engine.withWorkspace(never, async (workspace) => {
    workspace.wasShortOfMemory = wide!;
    const diff = {
      commits: 1,
      removed: staged(before, "integer"),
      added: staged(after, widened ? "long" : "integer"),
      matchBy: "name" as const,
      hasRowIds: hasRowIds!,
      method: "test",
    };
    const { file, batches } = await encodeDiff(workspace, diff, {
      batches: [{ id: "1", version: 1 }],
      key: keyed ? [0] : [],
      updates: [{ version: 1, updatedRows: null }],
      storesInserts: true,
      maxCommitRows: 100,
      maxRowBytes: 1000,
    });
    await file?.written;
    const lines = file ? readFileSync(file.path, "utf8").split("\n").filter(Boolean) : [];
    const changes = lines.map((line) => {
      const [, seq, op, pairedBy, partial, , old, now] = line.split("\x01");
      const [was, is] = [old, now].map((json) => (json ? JSON.parse(json) : null));
      return { seq: Number(seq), op, pairedBy, before: partial === "1" ? { ...is, ...was } : was, after: is };
    });
    return { batch: batches[0]!, changes };
  });
}

test("the changes are the multiset difference, however rows are netted and paired", async () => {
  const value = fc.option(fc.integer({ min: 0, max: 2 }));
  const rows = fc
    .array(fc.record({ id: value, v: value }), { maxLength: 6 })
    .map((all) => all.map((row, rowId) => ({ ...row, rowId })));
  const modes = fc.record({ keyed: fc.boolean(), hasRowIds: fc.boolean(), widened: fc.boolean(), wide: fc.boolean() });
  const texts = (all: any[]) =>
    all
      .filter(Boolean)
      .map(({ id, v }) => `${id},${v}`)
      .sort();
  const minus = (a: string[], b: string[]) =>
    b.reduce((rest, text) => (rest.includes(text) ? rest.toSpliced(rest.indexOf(text), 1) : rest), a);
  await fc.assert(
    fc.asyncProperty(rows, rows, modes, async (before, after, mode) => {
      const { batch, changes } = await changesBetween(before, after, mode);
      const [removed, added] = [minus(texts(before), texts(after)), minus(texts(after), texts(before))];
      expect(texts(changes.map((change) => change.before))).toEqual(removed);
      expect(texts(changes.map((change) => change.after))).toEqual(added);
      expect(changes.map(({ seq }) => seq).sort((a, b) => a - b)).toEqual(
        Array.from({ length: batch.rows }, (_, i) => i + 1),
      );
      expect(["i", "u", "d"].map((op) => changes.filter((c) => c.op === op).length)).toEqual([
        batch.inserted,
        batch.updated,
        batch.deleted,
      ]);
      if (!mode.keyed) return;
      const once = (all: string[], id: string) => all.filter((text) => text.startsWith(`${id},`)).length === 1;
      const pairable = ["0", "1", "2", "null"].filter((id) => once(removed, id) && once(added, id));
      expect(
        changes
          .filter(({ pairedBy }) => pairedBy === "k")
          .map(({ after }) => String(after.id))
          .sort(),
      ).toEqual(pairable);
      for (const { before, after } of changes.filter(({ op }) => op === "u")) expect(before.id).toBe(after.id);
    }),
    { seed: 20260101, numRuns: 60 },
  );
});

const encoded = (numbers: number[], value: string, type: string) =>
  engine.withWorkspace(never, async (workspace) => {
    const list = numbers.map((number) => `'${number}'`).join();
    const sql = `SELECT ${encode("v", type)} AS json FROM (SELECT i, ${value} AS v FROM unnest([${list}]) WITH ORDINALITY t(x, i)) ORDER BY i`;
    return (await workspace.query<{ json: string }>(sql)).map(({ json }) => json);
  });

test("a double is encoded as the shortest number that gives it back", async () => {
  const doubles = [
    ...fc.sample(fc.double({ noNaN: true, noDefaultInfinity: true }), { seed: 7, numRuns: 2000 }),
    2 ** 81,
    2e23,
    5e-324,
    -0,
  ];
  expect((await encoded(doubles, "x::DOUBLE", "double")).map(canonicalNumber)).toEqual(
    doubles.map((d) => canonicalNumber(String(d))),
  );
});

test("replay widens a float, and narrows it again, to the very number that a capture stores", async () => {
  const large = fc.sample(fc.float({ min: 2 ** 24, max: 2 ** 80, noNaN: true }), { seed: 8, numRuns: 1500 });
  const floats = [
    ...fc.sample(fc.float({ noNaN: true, noDefaultInfinity: true }), { seed: 9, numRuns: 1500 }),
    ...large,
    ...Array.from({ length: 277 }, (_, i) => 2 ** (i - 149)),
    499476.125,
    623424768,
    3.4,
  ];
  const narrow = await encoded(floats, "x::DOUBLE::FLOAT", "float");
  const wide = await encoded(floats, "x::DOUBLE::FLOAT::DOUBLE", "double");
  const mismatches = (from: string[], to: string[], convert: string) =>
    archive.query(
      `SELECT a, b, archive.carry(a::jsonb, $3::text::jsonb)::text AS carried FROM unnest($1::text[], $2::text[]) t(a, b)
       WHERE archive.carry(a::jsonb, $3::text::jsonb) <> b::jsonb LIMIT 5`,
      from,
      to,
      JSON.stringify({ convert }),
    );
  expect(wide.at(-1)).toBe("3.4000000953674316");
  expect(await mismatches(narrow, wide, "float_to_double")).toEqual([]);
  expect(await mismatches(wide, narrow, "double_to_float")).toEqual([]);
});

const array = (elementType: DataType): DataType => ({ type: "array", elementType });
const pairOf = (type: DataType) => structOf(["a", "b"].map((name) => ({ name, type })));

test.each<[DataType, string[]]>([
  ["boolean", ["true", "false"]],
  ["double", ["0", "5e-324", "'nan'", "'inf'", "'-inf'", "1.7976931348623157e308", "-1.7976931348623157e308"]],
  ["float", ["0", "1e-45", "'nan'", "'inf'", "'-inf'", "3.4028235e38", "-3.4028235e38"]],
  ["string", ["''", "'a'", "'A'", "'a '", "chr(1)", "chr(0)", "chr(0) || 'AA=='", "'é'", "chr(1114111)"]],
  ["binary", ["''", "'\\x00'", "'\\x00\\x00'", "'\\x01'", "'\\x01\\x00'", "'\\x02'", "'\\xFF'"]],
  [array("string"), ["[]", "[NULL]", "['']", "['', '']", "['', NULL]", "[NULL, '']", "['a', 'b']", "['ab']"]],
  [array(array("byte")), ["[]", "[[]]", "[NULL]", "[[NULL]]", "[[], []]", "[[0], [1]]", "[[0, 1]]", "[[-128]]"]],
  [pairOf("byte"), ["{f0: NULL, f1: NULL}", "{f0: 0, f1: NULL}", "{f0: NULL, f1: 0}"]],
  [array(pairOf("string")), ["[]", "[NULL]", "[{f0: NULL, f1: NULL}]", "[{f0: '', f1: NULL}]", "[NULL, NULL]"]],
])("rows of two %j have the same digest only if they are equal", async (type, values) => {
  const schema = pairOf(type);
  const column = [...values, "NULL"].map((value) => `SELECT (${value})::${stagedType(type)}`).join(" UNION ALL ");
  const digest = new Comparison(schema, schema, "name").digest("added", "t");
  const sql = `SELECT count(DISTINCT ${digest})::INTEGER AS n FROM (FROM (${column}) a(c0), (${column}) b(c1), range(2)) t`;
  expect(await engine.withWorkspace(never, (workspace) => workspace.query(sql))).toEqual([
    { n: (values.length + 1) ** 2 },
  ]);
});

test("a map's key with NUL, and keys that look like its encoding, stay apart and are read back as they were", async () => {
  const escaped = (text: string) => `{"$base64":"${Buffer.from(text).toString("base64")}"}`;
  const keys = ["a\0b", escaped("a\0b"), escaped(escaped("a\0b")), '{"$base64":"é\\\n'];
  const type: DataType = { type: "map", keyType: "string", valueType: "integer" };
  const schema = structOf([{ name: "m", type }]);
  await engine.withWorkspace(never, async (workspace) => {
    const entries = keys.map(
      (key, v) => `{k: ${stagedString(`decode(from_hex('${Buffer.from(key).toString("hex")}'))`)}, v: ${v}}`,
    );
    const map = `list_sort([${entries.join()}])`;
    const [stored] = await workspace.query<any>(`SELECT ${encode("m", type)} AS json FROM (SELECT ${map} AS m)`);
    expect(JSON.parse(stored.json)).toEqual(Object.fromEntries(keys.map((key, v) => [escaped(key), v])));

    const { query } = await stageEncodedRows(workspace, Readable.from([[`{"m":${stored.json}}`]]), schema, 0);
    expect(await workspace.query(`SELECT c0 = ${map} AS same FROM (${query})`)).toEqual([{ same: true }]);
  });
});

test("a variant is refused where one of its names would overwrite another", async () => {
  const json = JSON.stringify({ "a\0b": 1, '{"$base64":"YQBi"}': 2 });
  await expect(
    engine.withWorkspace(never, (workspace) => workspace.query("SELECT variant_canonical_json($1, '')", [json])),
  ).rejects.toMatchObject({ kind: "unsupported", message: expect.stringContaining("one value would be lost") });
});
