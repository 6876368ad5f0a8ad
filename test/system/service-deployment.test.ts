// TLS, passwords, PgBouncer, users that are no superusers, and a backup's restore.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "@jest/globals";
import { Fixture } from "../fixtures/fixture.js";
import { EVERY_SECOND, serve } from "../support/service/deployment.js";
import { until } from "../support/service/process.js";
import { PASSWORD, startSecured } from "../support/service/secured.js";
import { openPostgres } from "../../src/archive/database/postgres.js";
import { afterFile, scratchFolder } from "../support/cleanup.js";
import { runCli } from "../support/cli.js";

const saying = (text: string) => expect.stringContaining(text);
const folder = scratchFolder();
const config = join(folder, "config.json");
const tables = ["a", "b", "c"].map((name) => new Fixture("thirteen-versions", join(folder, "lake", name), 5));
let servers: Awaited<ReturnType<typeof startSecured>>;
let env: Record<string, string>;

function connect(url: string) {
  const database = openPostgres(url);
  afterFile(() => database.close());
  return (sql: string) => database.query<any>(sql);
}

beforeAll(async () => {
  servers = await startSecured();
  env = { DATABASE_URL: servers.pooledUrl("writer"), REDIS_URL: servers.redisUrl(), REDIS_CA_FILE: servers.cert };
  writeFileSync(config, JSON.stringify({ tables: [{ path: "lake/*", key: "id", schedule: EVERY_SECOND }] }));
  expect(await runCli(["migrate"], { DATABASE_URL: servers.pooledUrl("owner") })).toMatchObject({ code: 0 });
  await connect(servers.pooledUrl("owner"))("SELECT audit.grant_writer('writer')");
});

test("a writer serves through PgBouncer and Redis, with TLS and passwords", async () => {
  const checked = await runCli(["check", "--config", config], env);
  expect(checked).toMatchObject({ code: 0, stdout: expect.not.stringContaining("superuser") });

  const query = connect(servers.directUrl("owner"));
  const services = [serve(config, env), serve(config, env)];
  for (const version of [5, 8]) {
    for (const table of tables) table.advance(version);
    const sql = `SELECT FROM audit.tables WHERE archived_version = ${version}`;
    await until(`version ${version} is archived`, async () => (await query(sql)).length === 3);
  }
  await Promise.all(services.map((service) => service.ready()));
  const scrape = (await services[0]!.get("/metrics")).text;
  expect(scrape).toContain('delta_audit_archived_version{table="a"} 8');
  expect(await Promise.all(services.map((service) => service.stop()))).toEqual([0, 0]);

  expect(await query("SELECT count(*) FROM audit.changes")).toEqual([{ count: 3 * 9 }]);
  expect(await runCli(["verify", "--source"], env)).toMatchObject({ code: 0 });
  expect(await runCli(["changes", "a", "--format", "jsonl"], env)).toMatchObject({
    code: 0,
    stdout: saying("set in 6"),
  });
  const logs = services.flatMap(({ logs }) => logs);
  expect(logs.filter(({ level }) => level !== "info")).toEqual([]);
  expect(services.flatMap(({ strayLines }) => strayLines)).toEqual([]);
  expect(JSON.stringify([logs, scrape, checked])).not.toMatch(/hunter2|set in 6/);
});

test("a wrong password and an unknown certificate are refused, and explained without the password", async () => {
  const failures = async (changed: Record<string, string>) => {
    const { code, stdout, stderr } = await runCli(["check"], { ...env, ...changed });
    expect([code, stdout + stderr]).toEqual([1, expect.not.stringContaining("hunter2")]);
    return stdout.split("\n").filter((line) => line.startsWith("failure"));
  };
  const wrong = `${PASSWORD}!`;
  for (const url of [servers.directUrl("writer", wrong), servers.pooledUrl("writer", wrong)]) {
    expect(await failures({ DATABASE_URL: url, REDIS_URL: servers.redisUrl(wrong) })).toEqual([
      saying("Check the user, password and database in DATABASE_URL"),
      expect.stringMatching(/WRONGPASS.*REDIS_URL/),
    ]);
  }
  const untrusting = { DATABASE_URL: servers.directUrl("writer").replace(/&sslrootcert.*/, ""), REDIS_CA_FILE: "" };
  expect(await failures(untrusting)).toEqual([saying("sslrootcert"), saying("REDIS_CA_FILE")]);
});

test("a restored dump keeps its roles and its ledger, and captures again what the source still has", async () => {
  const table = new Fixture("plain", join(folder, "restored"), 1);
  const run = (program: string, ...args: string[]) => execFileSync(join(servers.postgres.bin, program), args);
  const dump = join(folder, "audit.dump");
  expect(await runCli(["sync", table.path, "--key", "id"], env)).toMatchObject({ code: 0 });
  run("pg_dump", "--format=custom", `--file=${dump}`, servers.directUrl("owner"));
  table.advance();
  expect(await runCli(["sync", "restored"], env)).toMatchObject({ code: 0 });
  table.vacuumRemovedBy(2);

  await connect(servers.postgres.url)("CREATE DATABASE second OWNER owner");
  const urlOf = (user: string) => servers.directUrl(user).replace("/audit?", "/second?");
  run("pg_restore", "--single-transaction", `--dbname=${urlOf("owner")}`, dump);
  const restored = { DATABASE_URL: urlOf("writer") };
  expect(await runCli(["verify"], restored)).toMatchObject({ code: 0 });
  expect(await runCli(["sync", "restored"], restored)).toMatchObject({ code: 3 });
  expect(await runCli(["verify", "restored", "--source"], restored)).toMatchObject({ code: 0 });
  const query = connect(urlOf("writer"));
  const commits = await query("SELECT * FROM audit.commits WHERE table_name = 'restored' ORDER BY version");
  expect(commits.map(({ gap_reason, status }) => gap_reason ?? status).join(" ")).toBe(
    "captured captured vacuumed captured captured",
  );
  await expect(query("DELETE FROM archive.blocks")).rejects.toMatchObject({ kind: "permission" });
});
