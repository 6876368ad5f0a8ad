// An owner that is no superuser migrates, a writer archives, and a reader and a monitor see what they were granted.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { beforeAll, expect, test } from "@jest/globals";
import { openPostgres } from "../../src/archive/database/postgres.js";
import { Fixture } from "../fixtures/fixture.js";
import { createDatabase } from "../support/archive.js";
import { afterFile, scratchFolder } from "../support/cleanup.js";
import { runCli } from "../support/cli.js";

const suffix = randomUUID().slice(0, 8);
const roleOf = (who: string) => `${who} "${suffix}`;
const quoted = (who: string) => `"${roleOf(who).replaceAll('"', '""')}"`;
let serverUrl: string;
let admin: ReturnType<typeof connect>;

function connect(url: string) {
  const database = openPostgres(url);
  afterFile(() => database.close());
  return {
    query: (sql: string, ...parameters: unknown[]) => database.query<any>(sql, parameters),
    cli: (...args: string[]) => runCli(args, { DATABASE_URL: url }),
  };
}

async function createUser(who: string) {
  await admin.query(`CREATE ROLE ${quoted(who)} LOGIN`);
  return connect(Object.assign(new URL(serverUrl), { username: roleOf(who) }).href);
}

let [owner, writer, reader, monitor]: (typeof admin)[] = [];

beforeAll(async () => {
  admin = connect((serverUrl = await createDatabase()));
  [owner, writer, reader, monitor] = await Promise.all(["owner", "writer", "reader", "monitor"].map(createUser));
  await admin.query(`ALTER DATABASE ${new URL(serverUrl).pathname.slice(1)} OWNER TO ${quoted("owner")}`);
  expect(await owner.cli("migrate")).toMatchObject({ code: 0 });
  await owner.query("SELECT audit.grant_writer($1), audit.grant_monitor($2)", roleOf("writer"), roleOf("monitor"));
  const [open, secret] = ["open", "secret"].map(
    (name) => new Fixture("thirteen-versions", join(scratchFolder(), name)),
  );
  secret.expireLogBefore(5);
  expect(await writer.cli("sync", open.path, secret.path)).toMatchObject({ code: 0 });
  await owner.query("SELECT audit.grant_reader($1, 'OPEN')", roleOf("reader"));
});

/** A call of each function in `audit` that takes a table's name, found in the catalog so that none is forgotten. */
async function callsOn(table: string) {
  const functions = await admin.query(
    `SELECT proname, proargtypes::regtype[]::text[] AS types FROM pg_proc
     WHERE pronamespace = 'audit'::regnamespace AND proargnames[1] IN ('name', 'names') AND proname <> 'latest_commits'`,
  );
  const values: Record<string, string> = {
    bigint: "12",
    integer: "1",
    jsonb: `'{"id":1}'`,
    text: "'12'",
    boolean: "true",
    "integer[]": "'{1}'",
    "bigint[]": "'{1, 1}'",
    "jsonb[]": "NULL",
  };
  expect(functions.length).toBeGreaterThan(8);
  return functions.map(({ proname, types }) => {
    const rest = String(types)
      .replace(/^.*?\{|[}"]/g, "")
      .split(",")
      .slice(1);
    const name = String(types)
      .replace(/^.*?\{|"/g, "")
      .startsWith("text[]")
      ? `ARRAY['${table}']`
      : `'${table}'::text`;
    return `SELECT * FROM audit.${proname}(${name} ${rest.map((type) => `, (${values[type] ?? "now()"})::${type}`).join("")})`;
  });
}

test("a writer appends under its own name, and can alter nothing", async () => {
  expect(await owner.query("SELECT DISTINCT recorded_by FROM audit.ledger")).toEqual([
    { recorded_by: roleOf("writer") },
  ]);
  for (const sql of [
    "UPDATE archive.blocks SET after = NULL",
    "DELETE FROM archive.blocks",
    "TRUNCATE archive.blocks",
    "UPDATE archive.commits SET user_name = 'someone'",
    "UPDATE archive.commits SET raw = NULL, salt = NULL",
    "UPDATE archive.commits SET status = 'pending', settled_at = NULL",
    "UPDATE archive.batches SET rows = 0",
    "DELETE FROM archive.ledger",
    "UPDATE archive.coverage SET state = 'skipped'",
    "INSERT INTO archive.erasures DEFAULT VALUES",
    "INSERT INTO archive.grants VALUES ('anyone', NULL, true)",
    "ALTER TABLE archive.commits DISABLE TRIGGER guard",
    "SELECT audit.grant_reader_of_all(current_user)",
  ]) {
    await expect(writer.query(sql).then(() => sql)).rejects.toMatchObject({ kind: "permission" });
  }
  expect(await writer.cli("verify")).toMatchObject({ code: 0 });
});

test("a reader sees its table, and no other, in every view", async () => {
  const views = await admin.query("SELECT viewname FROM pg_views WHERE schemaname = 'audit'");
  const naming = async (user: typeof admin, table: string) => {
    const found = [];
    for (const { viewname } of views) {
      if ((await user.query(`SELECT FROM audit.${viewname} v WHERE v::text ~ $1`, `[(,]${table}[,)]`)).length > 0)
        found.push(viewname);
    }
    return found;
  };
  const everywhere = expect.arrayContaining(["tables", "commits", "changes", "ledger", "coverage"]);
  expect(await naming(owner, "secret")).toEqual(everywhere);
  expect(await naming(reader, "open")).toEqual(everywhere);
  expect(await naming(reader, "secret")).toEqual([]);
  await expect(reader.query("SELECT FROM archive.commits")).rejects.toMatchObject({ kind: "permission" });
  await expect(reader.query("SELECT archive.open_partition(1)")).rejects.toMatchObject({ kind: "permission" });
});

test("every function answers a reader for its table only, and a monitor only where it tells no value", async () => {
  const withoutValues = /audit\.(caveats|caveats_of|versions_in|versions_of|activity)\(/;
  for (const call of await callsOn("open")) {
    const outcomeFor = (user: typeof admin) => user.query(call).catch((error) => error.message);
    const forOwner = await outcomeFor(owner);
    const forReader = call.includes("audit.review(") ? expect.stringContaining("may not review") : forOwner;
    const forMonitor = withoutValues.test(call) ? forOwner : expect.stringContaining("that you may read");
    expect([call, await outcomeFor(reader), await outcomeFor(monitor)]).toEqual([call, forReader, forMonitor]);
  }
  for (const call of await callsOn("secret"))
    await expect(reader.query(call)).rejects.toThrow(/that you may (read|see)/);
  const page =
    "SELECT FROM audit.latest_commits(ARRAY[$1], '{1}', '{0}', '{99}', NULL, NULL, false, '{}', NULL, '', 0, 0, 1)";
  expect([await reader.query(page, "open"), await reader.query(page, "secret")]).toEqual([[{}], []]);
});

test("a reader's commands work, and those that write say which role they need", async () => {
  expect(await reader.cli("changes", "open")).toMatchObject({ code: 0, stderr: "" });
  expect(await reader.cli("verify", "open")).toMatchObject({ code: 0 });
  expect(await reader.cli("skip", "open", "1", "--reason", "x")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("docs/roles.md"),
  });
});

test("a monitor sees every table's state, and no row value or predicate", async () => {
  const counts = "SELECT count(*), count(parameters) + count(raw) + count(user_metadata) AS values FROM audit.commits";
  const [all] = await owner.query(counts);
  expect(all.values).toBeGreaterThan(0);
  expect(await monitor.query(counts)).toEqual([{ count: all.count, values: 0 }]);
  expect(await monitor.query("SELECT FROM audit.changes")).toEqual([]);
  expect(await monitor.cli("status")).toMatchObject({ code: 0, stdout: expect.stringMatching(/open[^]*secret/) });
});

test("a group's grant reaches its members, and can be listed and revoked", async () => {
  const member = await createUser("member");
  await admin.query(`CREATE ROLE ${quoted("group")} ROLE ${quoted("member")}`);
  const names = async () => (await member.query("SELECT name FROM audit.tables ORDER BY 1")).map(({ name }) => name);
  await owner.query("SELECT audit.grant_reader($1, 'open'), audit.grant_reader($1, 'secret')", roleOf("group"));
  expect(await names()).toEqual(["open", "secret"]);
  await owner.query("SELECT audit.revoke_reader($1, 'secret')", roleOf("group"));
  expect(await names()).toEqual(["open"]);
  expect(await owner.query("SELECT kind, table_name FROM audit.grants ORDER BY role")).toEqual([
    { kind: "reader", table_name: "open" },
    { kind: "monitor", table_name: null },
    { kind: "reader", table_name: "open" },
    { kind: "writer", table_name: null },
  ]);
  await expect(owner.query("SELECT audit.grant_reader($1, NULL)", roleOf("group"))).rejects.toMatchObject({
    kind: "not_found",
  });
  await expect(owner.query("SELECT audit.grant_monitor('nobody at all')")).rejects.toThrow("CREATE ROLE");

  await owner.query("SELECT audit.grant_writer($1), audit.revoke_all($1)", roleOf("group"));
  await expect(names()).rejects.toMatchObject({ kind: "permission" });
  await admin.query(`DROP ROLE ${quoted("group")}`);
});
