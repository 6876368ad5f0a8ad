// The columns come from the catalog, so a new one fails here until verify covers it, or docs/ledger.md owns up to it.
import { readFileSync } from "node:fs";
import { beforeAll, expect, test } from "@jest/globals";
import type { Transaction } from "../../src/archive/database/database.js";
import { checkDefinitions } from "../../src/proof/compare-definitions.js";
import { VIEWS_OF_HISTORY } from "../../src/proof/compare-views.js";
import type { LedgerHead } from "../../src/proof/receipt.js";
import { storedTables } from "../../src/proof/recompute-chain.js";
import { recomputeTable } from "../../src/proof/recompute.js";
import { verifyTable } from "../../src/proof/verify.js";
import { type Guarded, useGuarded } from "../support/subjects.js";
import { rolledBack, skipAndWaive } from "../support/tampering.js";

/** `table.column`, or `table` for all of its columns. */
const UNCOVERED = readFileSync("docs/ledger.md", "utf8")
  .split(/^## /m)
  .find((section) => section.startsWith("State that moves between receipts"))!
  .split("\n")
  .flatMap((line) => {
    const [tables = [], columns = []] = line
      .split("|")
      .slice(1, 3)
      .map((cell) => [...cell.matchAll(/`(\w+)`/g)].map(([, name]) => name!));
    return tables.flatMap((table) => (columns.length > 0 ? columns.map((column) => `${table}.${column}`) : table));
  });

/** By type, another value than the column has. */
const ALTERED: Record<string, (column: string) => string> = {
  smallint: (c) => `coalesce(${c}, 0) + 1000`,
  integer: (c) => `coalesce(${c}, 0) + 1000`,
  bigint: (c) => `coalesce(${c}, 0) + 1000`,
  boolean: (c) => `${c} IS NOT TRUE`,
  // Some hold JSON.
  text: (c) => `coalesce(${c} || ' ', '[]')`,
  '"char"': () => "'x'",
  uuid: () => "gen_random_uuid()",
  bytea: (c) => `sha256(coalesce(${c}, ''))`,
  jsonb: () => `'{"altered": true}'`,
  "text[]": (c) => `${c} || ARRAY['"altered"']`,
  '"char"[]': (c) => `${c} || '{x}'`,
  "integer[]": (c) => `${c} || 1000`,
  "bytea[]": (c) => `ARRAY[sha256('')] || ${c}`,
  "jsonb[]": (c) => `${c} || ARRAY['{"altered": true}'::jsonb]`,
  "boolean[]": (c) => `${c} || true`,
  "timestamp with time zone": (c) => `coalesce(${c}, now()) - interval '1 microsecond'`,
};

const watch = useGuarded();
let t: Guarded;
let signed: LedgerHead;
let columns: { table: string; column: string; type: string; isIdentity: boolean }[];

beforeAll(async () => {
  t = watch("thirteen-versions", { key: ["id"], mask: { "*secret": "hash" } }, 6);
  t.table.edit(2, "commitInfo", (info) => (info.timestamp -= 86_400_000));
  await t.syncCleanly();
  await t.erase("id=2");
  await skipAndWaive(t, 7);
  const { entries, head, pending } = await verifyTable(t.archive.database, t.name);
  expect(pending).toBe(0);
  signed = { table: t.name, position: entries, hash: head! };
  columns = await t.archive.query(
    `SELECT relname AS table, attname AS column, format_type(atttypid, NULL) AS type, attidentity <> '' AS "isIdentity"
     FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
     WHERE relnamespace = 'archive'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition
       AND attnum > 0 AND NOT attisdropped
     ORDER BY relname, attnum`,
  );
});

async function passesByReceipt(transaction: Transaction) {
  const [table] = await storedTables(transaction);
  const { problem } = await recomputeTable(transaction, table!, signed);
  return problem === null && (await checkDefinitions(transaction)).problem === null;
}

/** Alters the column in one row that has a value, or one that has none. `null` if there is no such row. */
function verdictsAfter({ table, column, type, isIdentity }: (typeof columns)[number], which: "NULL" | "NOT NULL") {
  return rolledBack(t, "", async (transaction) => {
    const checks = await transaction.query<{ name: string }>(
      `SELECT conname AS name FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
       WHERE conrelid = $1::text::regclass AND contype = 'c' AND attname = $2`,
      [`archive.${table}`, column],
    );
    for (const { name } of checks) await transaction.script(`ALTER TABLE archive.${table} DROP CONSTRAINT ${name}`);
    if (isIdentity) await transaction.script(`ALTER TABLE archive.${table} ALTER ${column} DROP IDENTITY`);
    if (column === "period") await transaction.script("CREATE TABLE archive.rest PARTITION OF archive.blocks DEFAULT");
    const altered = await transaction.query(
      `UPDATE archive.${table} SET "${column}" = ${ALTERED[type]!(`"${column}"`)}
       WHERE ctid = (SELECT ctid FROM archive.${table} WHERE "${column}" IS ${which} ORDER BY ctid LIMIT 1) RETURNING 1`,
    );
    if (altered.length === 0) return null;
    const [renamed] = await transaction.query<{ name: string }>("SELECT name FROM archive.tables");
    const alone = (await verifyTable(transaction, renamed!.name)).problem === null;
    return { alone, byReceipt: await passesByReceipt(transaction) };
  });
}

test("the untouched archive passes", async () => {
  expect(await rolledBack(t, "", passesByReceipt)).toBe(true);
});

test("both verifiers catch a change of any column that docs/ledger.md does not list", async () => {
  const missed: string[] = [];
  for (const stored of columns) {
    const name = `${stored.table}.${stored.column}`;
    if (UNCOVERED.includes(name) || UNCOVERED.includes(stored.table)) continue;
    const verdicts = [await verdictsAfter(stored, "NOT NULL"), await verdictsAfter(stored, "NULL")];
    if (verdicts.every((verdict) => verdict === null)) missed.push(`${name}: the test's archive has no row to alter`);
    if (verdicts.some((verdict) => verdict?.byReceipt)) missed.push(`${name}: verify --receipt passes`);
    // Only a build knows which revision it has.
    if (verdicts.some((verdict) => verdict?.alone) && stored.table !== "definitions") {
      missed.push(`${name}: audit.verify passes`);
    }
  }
  expect(missed).toEqual([]);
}, 240_000);

test("the list has only what exists", () => {
  const names = columns.flatMap(({ table, column }) => [table, `${table}.${column}`]);
  expect(UNCOVERED).toContain("commits.attempts");
  expect(UNCOVERED.filter((name) => !names.includes(name))).toEqual([]);
});

test("every view of audit is compared, or shows no history", async () => {
  const views = await t.archive.query("SELECT viewname FROM pg_views WHERE schemaname = 'audit' ORDER BY 1");
  expect(views.map(({ viewname }) => viewname).filter((name) => !(name in VIEWS_OF_HISTORY))).toEqual([
    "grants",
    "migrations",
    "notifications",
    "verifications",
    "watches",
  ]);
});
