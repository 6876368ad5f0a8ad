// Masks and erasure from end to end: the command, the service, the roles, and everywhere that a value could be left.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@jest/globals";
import { Redis } from "ioredis";
import { erase } from "../../src/retention/erase.js";
import { subjectTarget } from "../../src/retention/erasure-target.js";
import { guard, type Guarded, MASK_KEY, PATIENTS, QUOKKA } from "../support/subjects.js";
import { spawnService, until } from "../support/service/process.js";
import { createArchive } from "../support/archive.js";
import { afterFile, scratchFolder } from "../support/cleanup.js";
import { runCli } from "../support/cli.js";
import { postgresBin, startRedis } from "../support/servers.js";

const MASKED = /\d{3}-55-\d{4}|@example/;
const mask = { "*ssn": "hash", "contact.email": "ignore" };

async function patients(upTo: number, settings: object = {}) {
  const archive = await createArchive({ DELTA_AUDIT_MASK_KEY: MASK_KEY });
  return guard(archive, PATIENTS, { key: ["id"], ...settings }, upTo);
}

const dump = (t: Guarded) => execFileSync(join(postgresBin(), "pg_dump"), [t.archive.url!], { encoding: "utf8" });

test("erase shows what would go, needs --yes and a reason, and refuses what it can't do", async () => {
  const t = await patients(3);
  await t.syncCleanly();
  const run = (...args: string[]) => t.archive.cli("erase", t.name, ...args);
  const stored = await t.stored();
  const refusals = await Promise.all([
    run("--key", "id=700001"),
    run("--key", "id=700001", "--yes"),
    run("--key", "id=700009", "--reason", "r", "--yes"),
    run("--key", "id=seven", "--reason", "r", "--yes"),
    run("--key", "id=700001", "--column", "ssn", "--reason", "r", "--yes"),
  ]);
  expect(refusals.map(({ code, stdout, stderr }) => `${code} ${stdout}${stderr}`)).toEqual(
    [
      /^1 .*would erase.*1 insert in version 0.*2 updates in versions 1 to 2.*1 commit.*--yes/s,
      /^2 .*--reason/,
      /^1 .*No archived row/,
      /^2 .*not of that column's type/,
      /^2 .*Say what to erase/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect(await t.stored()).toBe(stored);

  expect(await run("--key", "id=700001", "--reason", "request 12", "--yes")).toMatchObject({ code: 0 });
  const [verified, changes] = await Promise.all([
    t.archive.cli("verify", "--source"),
    t.archive.cli("changes", t.name),
  ]);
  expect(verified).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/in 2 rows. Not compared: the rows of erased/),
  });
  expect(changes).toMatchObject({ code: 0, stdout: expect.stringMatching(/erased/) });
  expect(dump(t)).toContain("Name ibex");
  expect(dump(t)).not.toMatch(QUOKKA);
});

test("masked and erased values are nowhere in pg_dump, the logs or Redis, after a baseline and a quiet commit", async () => {
  const t = await patients(3, { mask, schedule: "* * * * * *" });
  const redis = await startRedis();
  const client = new Redis(redis.url);
  const monitor = await client.monitor();
  let commands = "";
  monitor.on("monitor", (_, args: string[]) => (commands += `${args.join(" ")}\n`));
  const config = join(scratchFolder(), "config.json");
  writeFileSync(config, JSON.stringify({ tables: [t.entry] }));
  const service = spawnService(config, { ...t.archive.env, REDIS_URL: redis.url, LOG_LEVEL: "debug" });
  afterFile(async () => {
    await service.stop("SIGKILL");
    for (const connection of [monitor, client]) connection.disconnect();
    await redis.remove();
  });
  const archivedUpTo = (version: number) =>
    until(`version ${version} is archived`, async () => {
      const status = await t.status();
      return status.archived_version === version && !status.baseline_owed;
    });

  await archivedUpTo(3);
  expect(dump(t)).toMatch(QUOKKA);
  const erased = await t.archive.cli("erase", t.name, "--key", "id=700001", "--reason", "request 12", "--yes");
  expect(erased.code).toBe(0);
  t.table.advance(4);
  await archivedUpTo(4);
  // Version 5 removes this file, so without it that version is a gap.
  for (const file of t.table.dataFiles(3, "add")) rmSync(file);
  t.table.advance(8);
  await archivedUpTo(8);
  await service.stop();
  t.table.advance(10);
  await t.syncQuietly();

  expect(await t.baselines()).toEqual([5]);
  expect((await t.commits())[10].method).toMatch(/^archive/);
  expect(commands).toMatch(/evalsha/i);
  const logs = JSON.stringify([service.logs, service.strayLines, t.archive.logs, erased]);
  for (const place of [dump(t), logs, commands]) {
    expect(place).not.toMatch(QUOKKA);
    expect(place).not.toMatch(MASKED);
  }
  await t.expectVerified();
});

test("the writer can't erase, and its captures keep an erasure in force", async () => {
  const t = await patients(3);
  await t.syncCleanly();
  const role = `writer_${randomUUID().slice(0, 8)}`;
  await t.archive.query(`CREATE ROLE ${role} LOGIN`);
  await t.archive.query("SELECT audit.grant_writer($1)", role);
  const env = { DATABASE_URL: Object.assign(new URL(t.archive.url!), { username: role }).href };
  expect(await runCli(["erase", t.name, "--key", "id=700001", "--reason", "r", "--yes"], env)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/may not erase/),
  });
  for (const sql of [
    "INSERT INTO archive.erased VALUES (1, 1, 1, '')",
    "SELECT archive.erase_commits(1, '[]')",
    "UPDATE archive.blocks SET after = NULL",
  ]) {
    const attempt = t.archive.database.transaction((transaction) =>
      transaction.script(`SET LOCAL ROLE ${role}; ${sql}`),
    );
    await expect(attempt).rejects.toThrow(/permission denied/);
  }

  await t.erase("id=700001");
  t.table.advance();
  expect(await runCli(["sync", t.name], env)).toMatchObject({ code: 0 });
  expect(dump(t)).not.toMatch(QUOKKA);
  expect(await runCli(["verify", "--source"], env)).toMatchObject({ code: 0 });
});

test("a sync that starts while an erasure is uncommitted waits for it, and stores nothing of the subject", async () => {
  const t = await patients(3);
  await t.syncCleanly();
  t.table.advance();
  const table = await t.archived();
  const { syncing } = await t.archive.database.transaction(async (transaction) => {
    const target = await subjectTarget(transaction, table, ["id=700001"], MASK_KEY);
    await erase(transaction, table, target, { reason: "r", apply: true, hash: null });
    const syncing = t.syncCleanly();
    const waiting = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
    await until("the sync waits", async () => (await t.archive.query(waiting)).length > 0);
    return { syncing };
  });
  await syncing;
  await t.expectAbsent(QUOKKA, "Name ibex");
  await t.expectVerified();
});

test("a retry that fills a gap does not store the subject", async () => {
  const t = await patients(1);
  const hidden = t.table.dataFiles(1, "add").map((file) => t.table.spoil(file));
  await t.sync();
  expect((await t.archive.cli("skip", t.name, "1", "--reason", "damaged")).stderr).not.toMatch(/^error/m);
  await t.erase("id=700001");
  for (const restore of hidden) restore();
  expect(await t.archive.cli("retry", t.name, "1")).toMatchObject({ code: 0 });
  expect(await t.tally()).toBe("+3 ~1");
  await t.expectAbsent(QUOKKA, "Name ibex");
  await t.expectVerified();
});
