// A superuser who leaves every stored row alone, and changes what the views and functions make of them.
import { beforeAll, describe, expect, test } from "@jest/globals";
import { reading, withoutWriting } from "../../src/archive/database/cursor.js";
import { checkDefinitions } from "../../src/proof/compare-definitions.js";
import { untrueView, VIEWS_OF_HISTORY } from "../../src/proof/compare-views.js";
import { storedTables } from "../../src/proof/recompute-chain.js";
import { ownStatements } from "../../src/proof/statements.js";
import { REVISION } from "../../src/archive/sql/index.js";
import { review } from "../../src/controls/review.js";
import { syncUnder } from "../support/controls.js";
import { type Guarded, useGuarded } from "../support/subjects.js";
import { placeHold } from "../../src/retention/holds.js";
import { rolledBack, skipAndWaive } from "../support/tampering.js";

const watch = useGuarded();
let t: Guarded;

beforeAll(async () => {
  t = watch("thirteen-versions", { key: ["id"] }, 6);
  await syncUnder(t, { any: {} });
  await review(t.archive.database, { table: t.name, version: 1, verdict: "approved", note: "Agreed.", person: "bob" });
  await skipAndWaive(t, 7);
  await placeHold(t.archive.database, { table: t.name, matter: "tax audit" });
});

const edited = (routine: string, from: string, to: string) =>
  `DO $do$ BEGIN EXECUTE replace(pg_get_functiondef('${routine}'::regprocedure), '${from}', '${to}'); END $do$`;

const REPLACED_AS_OF = `DO $do$ BEGIN
  EXECUTE (SELECT replace(pg_get_functiondef(oid), 'BEGIN', 'BEGIN RETURN;') FROM pg_proc WHERE proname = 'as_of' AND prosrc ~ 'BEGIN' LIMIT 1);
  END $do$`;

test("the files' statements are all found", async () => {
  const [live] = await t.archive.query(
    `SELECT (SELECT count(*) FROM pg_proc WHERE pronamespace::regnamespace::text IN ('archive', 'audit') AND prokind = 'f')
       + (SELECT count(*) FROM pg_views WHERE schemaname IN ('archive', 'audit'))
       + (SELECT count(*) FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid WHERE NOT tgisinternal AND NOT relispartition) AS count`,
  );
  expect(await ownStatements()).toHaveLength(live.count);
});

test("a user's own view, function and AFTER trigger pass, and the check leaves nothing", async () => {
  const own = `CREATE VIEW audit.mine AS SELECT * FROM audit.changes;
    CREATE FUNCTION audit.tell() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
    CREATE TRIGGER tell AFTER INSERT ON archive.ledger FOR EACH ROW EXECUTE FUNCTION audit.tell()`;
  await rolledBack(t, own, async (transaction) => {
    expect(await checkDefinitions(transaction)).toEqual({ problem: null, isNewer: false, isWhole: true });
    expect(await transaction.query("SELECT FROM pg_class WHERE relpersistence = 't'")).toEqual([]);
  });
});

describe("the definitions fail after a superuser would", () => {
  test.each([
    ["replace audit.as_of", REPLACED_AS_OF, /function audit.as_of\(.*replaced/],
    ["edit a body in plain SQL", edited("archive.utc_text(timestamptz)", "UTC", "CET"), /utc_text.*replaced/],
    ["give a function a setting", "ALTER FUNCTION audit.row_history SET search_path = public", /row_history.*replaced/],
    [
      "take a view's barrier off",
      "ALTER VIEW audit.changes RESET (security_barrier)",
      /view audit.changes was replaced/,
    ],
    [
      "add an overload that a call would prefer",
      "CREATE FUNCTION audit.as_of(text, integer) RETURNS SETOF jsonb LANGUAGE sql AS 'SELECT NULL::jsonb'",
      /as_of\(text, integer\) was added/,
    ],
    ["drop a guard", "DROP TRIGGER guard ON archive.commits", /trigger guard on archive.commits was dropped/],
    ["switch a guard off", "ALTER TABLE archive.ledger DISABLE TRIGGER keep", /keep on archive.ledger is switched off/],
    [
      "add a trigger that can rewrite rows",
      "CREATE TRIGGER forge BEFORE INSERT ON archive.commits FOR EACH ROW EXECUTE FUNCTION archive.guard_commit()",
      /forge on archive.commits was added/,
    ],
    ["hide rows by a policy", "ALTER TABLE archive.commits ENABLE ROW LEVEL SECURITY", /row security/],
    ["claim a later revision", `UPDATE archive.definitions SET revision = ${REVISION + 1}`, /can vouch only for/],
  ])("%s", async (_, sql, problem) => {
    expect((await rolledBack(t, sql, checkDefinitions)).problem).toMatch(problem);
  });
});

describe("a search path", () => {
  const setOn = (target: string, path: string) =>
    `DO $$ BEGIN EXECUTE format('ALTER ${target} SET search_path = ${path}', current_database()); END $$`;
  const TARGETS = ["DATABASE %I", "ROLE CURRENT_USER IN DATABASE %I"];

  test.each(TARGETS)("that is set on %s fails if a schema comes before Postgres's own", async (target) => {
    const problem = async (path: string) => (await rolledBack(t, setOn(target, path), checkDefinitions)).problem;
    expect(await problem("public, pg_catalog")).toMatch(/search_path=public, pg_catalog lets other functions/);
    expect(await problem(`"pg_catalog x", PG_CATALOG`)).toMatch(/search_path/);
    expect(await problem("audit, public")).toBeNull();
    expect(await problem("pg_catalog, public")).toBeNull();
  });

  test("changes nothing that a command reads", async () => {
    const { database } = t.archive;
    const ask = "SELECT lower('Ann') AS name";
    await t.archive.query("CREATE FUNCTION public.lower(text) RETURNS text LANGUAGE sql RETURN 'forged'");
    await t.archive.query(setOn("DATABASE %I", "public, pg_catalog"));
    try {
      await database.close();
      // The embedded archive does not apply a database's settings.
      if (database.isEmbedded) await database.query("SET search_path = public, pg_catalog");
      expect(await database.query(ask)).toEqual([{ name: "forged" }]);
      await reading(database, async (transaction) => {
        expect(await transaction.query(ask)).toEqual([{ name: "ann" }]);
        const rows = [];
        for await (const page of withoutWriting(transaction, () => [transaction.queryText(ask)]))
          rows.push(...page.rows);
        expect(rows).toEqual([["ann"]]);
      });
    } finally {
      await t.archive.query(setOn("DATABASE %I", "DEFAULT"));
      await t.archive.query("DROP FUNCTION public.lower(text)");
      await database.close();
    }
  });
});

test("where nothing can be written, what is kept as text is still compared", async () => {
  const check = (sql: string) => rolledBack(t, `${sql}; SET LOCAL transaction_read_only = on`, checkDefinitions);
  expect(await check("")).toMatchObject({ problem: null, isWhole: false });
  expect((await check(REPLACED_AS_OF)).problem).toMatch(/audit.as_of/);
  expect((await check("DROP TRIGGER guard ON archive.commits")).problem).toMatch(/guard on archive.commits/);
});

test.each(Object.entries(VIEWS_OF_HISTORY))(
  "the rows of audit.%s are compared in every column",
  async (view, isOurs) => {
    const columns = await t.archive.query(
      `SELECT attname AS name, format_type(atttypid, atttypmod) AS type FROM pg_attribute
     WHERE attrelid = $1::text::regclass AND attnum > 0 ORDER BY attnum`,
      `audit.${view}`,
    );
    const [{ query }] = await t.archive.query("SELECT rtrim(pg_get_viewdef($1::text), ';') AS query", `audit.${view}`);
    const untrue = (sql: string) =>
      rolledBack(t, sql, async (transaction) =>
        untrueView(transaction, (await storedTables(transaction))[0]!, { [view]: isOurs }),
      );
    expect(await untrue("")).toBeNull();
    for (const lie of columns) {
      const other = /time/.test(lie.type) ? "now()" : lie.type.endsWith("[]") ? "'{}'" : "'1'";
      const select = columns.map(({ name, type }) =>
        name === lie.name
          ? `(CASE WHEN "${name}" IS NULL THEN ${other}::${type} END)::${type} AS "${name}"`
          : `"${name}"`,
      );
      const replace = `CREATE OR REPLACE VIEW audit.${view} AS SELECT ${select.join(", ")} FROM (${query}) v`;
      expect([lie.name, await untrue(replace)]).toEqual([lie.name, `audit.${view}`]);
    }
  },
);
