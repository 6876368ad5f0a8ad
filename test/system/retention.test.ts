// expire, hold, release and forget as people run them, and the service that applies `retain`.
import { execFileSync } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "@jest/globals";
import pg from "pg";
import { createArchive, type TestArchive } from "../support/archive.js";
import { scratchFolder } from "../support/cleanup.js";
import { runCli } from "../support/cli.js";
import { date } from "../support/removal.js";
import { postgresBin } from "../support/servers.js";
import { archived, deploy, serve } from "../support/service/deployment.js";
import { until } from "../support/service/process.js";
import { guard } from "../support/subjects.js";
import { writeLargeTable } from "../support/writers/writer.js";

const saying = (text: string | RegExp) => expect.stringMatching(text);
const path = join(scratchFolder(), "churn");
beforeAll(() => void writeLargeTable("churn", path));

async function churned(settings: object = {}) {
  const archive = await createArchive();
  expect((await archive.sync({ path, name: "t", key: ["id"], ...settings })).failures).toEqual([]);
  return archive;
}

const dump = ({ url }: TestArchive) =>
  execFileSync(join(postgresBin(), "pg_dump"), [url!], { encoding: "utf8", maxBuffer: 2 ** 28 });
const diskBytes = async (archive: TestArchive) =>
  (await archive.query("SELECT sum(pg_total_relation_size(relid))::bigint FROM pg_partition_tree('archive.blocks')"))[0]
    .sum;
const sorted = async (archive: TestArchive, version: number) => (await archive.asOf("t", version)).sort();

test.each([{}, { retain: "7y" }])(
  "with %j, expire takes the values out of a dump and gives the disk back",
  async (settings) => {
    const archive = await churned(settings);
    const folder = scratchFolder();
    const [key, publicKey, receipt] = ["key.pem", "public.pem", "receipt.json"].map((name) => join(folder, name)) as [
      string,
      string,
      string,
    ];
    const pair = generateKeyPairSync("ed25519");
    writeFileSync(key, pair.privateKey.export({ type: "pkcs8", format: "pem" }));
    writeFileSync(publicKey, pair.publicKey.export({ type: "spki", format: "pem" }));
    await archive.cli("receipt", "--signing-key", key, "--out", receipt);
    const [bytes, rows] = [await diskBytes(archive), [await sorted(archive, 17), await sorted(archive, 19)]];

    expect(await archive.cli("expire", "t", "--before", "18")).toMatchObject({
      code: 1,
      stdout: saying("would expire versions 0 to 17"),
    });
    expect(dump(archive)).toContain("v16-");
    expect(await archive.cli("expire", "t", "--before", "18", "--yes")).toMatchObject({
      code: 0,
      stdout: saying("18,000 changes"),
    });

    expect([...new Set(dump(archive).match(/\bv\d+-(?=[0-9a-f]{60})/g))].sort()).toEqual(["v17-", "v18-", "v19-"]);
    expect(await diskBytes(archive)).toBeLessThan(bytes / 4);
    expect([await sorted(archive, 17), await sorted(archive, 19)]).toEqual(rows);
    expect(await archive.cli("verify", "--receipt", receipt, "--public-key", publicKey)).toMatchObject({
      code: 0,
      stdout: saying(/is an expiry by .*check that it was ordered/),
    });
    expect(await archive.cli("changes", "t", "--to", "3", "--strict")).toMatchObject({
      code: 4,
      stderr: saying("note: expired: "),
    });
    expect(await archive.cli("changes", "t", "--from", "18", "--op", "delete", "--strict")).toMatchObject({ code: 0 });
    expect(await archive.cli("revert", "t", "5", "--out", join(folder, "undo.sql"))).toMatchObject({
      code: 1,
      stderr: saying("expired"),
    });
  },
);

test("a long history gets baselines of its own, which change no answer", async () => {
  const [archive, plain] = [await churned(), await churned({ snapshot: "never" })];
  const baselines = "SELECT version, detail ->> 'method' AS method FROM audit.ledger WHERE kind = 'baseline'";
  expect(await archive.query(baselines)).toEqual([{ version: 10, method: "replay" }]);
  expect(await plain.query(baselines)).toEqual([]);
  for (const question of [
    ...[9, 10, 11, 12, 19].map((version) => `SELECT r::text FROM audit.as_of('t', ${version}) r ORDER BY 1`),
    ...["9, 10", "10, 11", "8, 13", "-1, 12"].map((versions) => `SELECT d::text FROM audit.diff('t', ${versions}) d`),
    `SELECT version, op, after FROM audit.row_history('t', '{"id": 7}')`,
    `SELECT column_name, version, op, is_certain FROM audit.blame('t', '{"id": 7}')`,
    "SELECT op, count(*) FROM audit.changes GROUP BY 1 ORDER BY 1",
  ]) {
    const answer = await plain.query(question);
    expect(answer).not.toEqual([]);
    expect(await archive.query(question)).toEqual(answer);
  }

  expect(await archive.cli("erase", "t", "--key", "id=7", "--reason", "asked", "--yes")).toMatchObject({ code: 0 });
  expect(await archive.asOf("t", 11)).toHaveLength(999);
  // At a cut, it is all that is left of those rows.
  await archive.cli("expire", "t", "--before", "11", "--yes");
  expect(await archive.query("SELECT count(after) FROM audit.changes WHERE op = 'snapshot'")).toEqual([{ count: 999 }]);
  expect(await archive.problems("t")).toEqual([]);
});

test.each([
  ["expire", "t", "--before", "18", "--yes"],
  ["forget", "t", "--reason", "asked", "--yes"],
  ["erase", "t", "--column", "note", "--reason", "asked", "--yes"],
])("a hold that is placed while %s runs does not wait, and wins", async (...command) => {
  const archive = await churned();
  const blocker = new pg.Client(archive.url);
  await blocker.connect();
  await blocker.query(
    "BEGIN; SELECT FROM archive.blocks WHERE batch_id = (SELECT id FROM archive.commits WHERE version = 15) FOR UPDATE",
  );
  const removal = archive.cli(...command);
  const waiting = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
  await until("the removal is under way", async () => (await archive.query(waiting)).length > 0);

  expect(await archive.cli("hold", "t", "--matter", "Doe v. Acme")).toMatchObject({ code: 0 });
  await blocker.end();
  expect(await removal).toMatchObject({
    code: 1,
    stderr: saying('legal hold for "Doe v. Acme", so nothing was removed'),
  });
  expect(await archive.query("SELECT count(after ->> 'note') FROM audit.changes")).toEqual([{ count: 20_000 }]);
  expect(await archive.cli("status")).toMatchObject({ stdout: saying("under a legal hold") });
  expect(await archive.problems("t")).toEqual([]);
});

test("a question that began before an expiry still sees all that it should", async () => {
  const archive = await churned();
  const reader = new pg.Client(archive.url);
  await reader.connect();
  await reader.query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
  expect(await archive.cli("forget", "t", "--reason", "asked", "--yes")).toMatchObject({ code: 0 });
  const { rows } = await reader.query("SELECT count(*)::integer FROM audit.changes").finally(() => reader.end());
  expect(rows).toEqual([{ count: 20_000 }]);
});

test("what could be meant in two ways, or names nothing, removes nothing", async () => {
  const archive = await createArchive();
  const t = guard(archive, "plain");
  await t.syncCleanly();
  for (const [args, code, message] of [
    [[t.name, "--before", "2026"], 2, "Write 2026-01-01 or v2026"],
    [[t.name, "--before", "3m"], 2, "minutes or months"],
    [[t.name, "--before", "99"], 1, "has no version 99"],
    [["--before", "3"], 2, "A version belongs to one table"],
    [[t.name], 2, 'has no "retain"'],
    [["nothing", "--before", "7y"], 1, "nothing"],
  ] as const) {
    expect(await archive.cli("expire", ...args, "--yes")).toMatchObject({ code, stderr: saying(message) });
  }
  expect(await archive.cli("forget", t.name, "--yes")).toMatchObject({ code: 2, stderr: saying("--reason") });
  expect(await archive.cli("forget", t.name)).toMatchObject({ code: 1, stdout: saying("would forget 7 changes") });
  expect(await t.changes()).toHaveLength(7);

  await archive.cli("forget", t.name, "--reason", "asked", "--yes");
  expect(await t.syncCommand()).toMatchObject({ code: 0, stderr: saying("was forgotten") });
  expect(await archive.cli("sync", t.table.path)).toMatchObject({ code: 1, stderr: saying("--resume") });
  expect(await t.changes()).toEqual([]);
});

test("the service applies retain once its role may, to no table under a hold, and lets a forgotten one be", async () => {
  const d = await deploy({ expiryInterval: "1s" });
  const [old, held, gone] = ["old", "held", "gone"].map((name) => d.table(name, "plain", undefined, { retain: "7y" }));
  for (const t of [old!, held!]) date(t, (version) => (version < 3 ? `2001-01-1${version}` : Date.now()));
  date(gone!, () => Date.now());
  const role = `writer_${randomUUID().slice(0, 8)}`;
  await d.archive.query(`CREATE ROLE ${role} LOGIN`);
  await d.archive.query("SELECT audit.grant_writer($1)", role);
  const env = { ...d.env, DATABASE_URL: Object.assign(new URL(d.archive.url!), { username: role }).href };
  d.configure(old!.entry, held!.entry, gone!.entry);
  const service = serve(d.config, env);
  await until("it says that it may not", () => service.logs.some(({ msg }) => msg.includes("audit.grant_expirer")));
  for (const t of [old!, held!, gone!]) await archived(t, 4);

  await d.archive.cli("hold", "held", "--matter", "tax audit");
  await d.archive.cli("forget", "gone", "--reason", "asked", "--yes");
  await d.archive.query("SELECT audit.grant_expirer($1)", role);
  const expired = async () =>
    (
      await d.archive.query(
        "SELECT table_name, version, recorded_by FROM audit.ledger WHERE kind = 'expiry' ORDER BY 1",
      )
    ).map(Object.values);
  await until("the old versions have expired", async () => (await expired()).length > 0);
  expect(await expired()).toEqual([["old", 2, role]]);
  for (const command of [
    ["expire", "old", "--before", "now", "--yes"],
    ["release", "held", "--matter", "tax audit"],
  ]) {
    expect(await runCli(command, env)).toMatchObject({ code: 1, stderr: saying("archive's owner") });
  }

  await d.archive.cli("release", "held", "--matter", "tax audit");
  await until("the held table has expired too", async () => (await expired()).length > 1);
  await old!.expectReplayOf([2, 3, 4]);
  expect(await gone!.status()).toMatchObject({ state: "skipped", last_error: null });
  expect(await gone!.changes()).toEqual([]);
  expect(service.logs.filter(({ level }) => level === "error")).toEqual([]);

  await d.archive.cli("forget", "gone", "--resume", "--reason", "a new contract", "--yes");
  await until("it is watched again", async () => (await gone!.status()).state === "watched");
});

test("a second name does not inherit retain, a future date is refused, and a hold names its table", async () => {
  const archive = await churned({ retain: "90d" });
  expect(await archive.cli("sync", path, "--name", "kept")).toMatchObject({ code: 0 });
  expect(await archive.cli("sync", "t", "kept")).toMatchObject({ code: 0 });
  expect(await archive.query("SELECT name, retain FROM audit.tables ORDER BY name")).toEqual([
    { name: "kept", retain: null },
    { name: "t", retain: "90 days" },
  ]);
  const expiring = (before: string) => archive.cli("expire", "t", "--before", before, "--yes");
  expect(await expiring("2999-01-01")).toMatchObject({ code: 2, stderr: saying("is in the future") });
  await archive.cli("hold", "kept", "--matter", "tax audit");
  expect(await expiring("now")).toMatchObject({ code: 1, stderr: saying("kept, which is another name of this table") });
});
