// Receipts from end to end: the commands, the scheduled run, and a move to another major version of Postgres.
import { execFileSync } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "@jest/globals";
import { lastVerifyRun } from "../../src/archive/service/gauges.js";
import { runScheduledVerify } from "../../src/proof/scheduled-verify.js";
import { guard, type Guarded, MASK_KEY, PATIENTS } from "../support/subjects.js";
import { EDIT_A_VALUE, REBUILD } from "../support/tampering.js";
import { createArchive, never } from "../support/archive.js";
import { afterFile, scratchFolder } from "../support/cleanup.js";
import { runCli } from "../support/cli.js";
import { postgresBin, startPostgres } from "../support/servers.js";

const folder = scratchFolder();

function saved(name: string, content: string | Buffer) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

function keyFiles(name: string) {
  const { privateKey, publicKey } = generateKeyPairSync("ed25519");
  return {
    signing: saved(`${name}.pem`, privateKey.export({ type: "pkcs8", format: "pem" })),
    public: saved(`${name}.pub`, publicKey.export({ type: "spki", format: "pem" })),
  };
}

const keys = keyFiles("ours");

async function archiveWith(fixture: string, upTo?: number) {
  const t = guard(await createArchive({ DELTA_AUDIT_MASK_KEY: MASK_KEY }), fixture, { key: ["id"] }, upTo);
  await t.syncCleanly();
  return t;
}

const tamper = (t: Guarded, sql: string) =>
  t.archive.database.transaction((transaction) =>
    transaction.script(`SET LOCAL session_replication_role = replica; ${sql}`),
  );

async function receiptOf(t: Guarded) {
  const { code, stdout } = await t.archive.cli("receipt", "--signing-key", keys.signing);
  expect(code).toBe(0);
  return saved(`${t.name}.json`, stdout);
}

const check = (t: Guarded, receipt: string, key = keys.public) =>
  t.archive.cli("verify", "--receipt", receipt, "--public-key", key);

describe("a receipt", () => {
  let t: Guarded;
  let receipt: string;
  beforeAll(async () => {
    t = await archiveWith("thirteen-versions", 10);
    receipt = await receiptOf(t);
  });

  test("holds while the ledger grows, however the file was saved, and points out later erasures", async () => {
    t.table.advance();
    await t.syncCleanly();
    await t.erase("id=3");
    const text = JSON.stringify(JSON.parse(readFileSync(receipt, "utf8")), null, "\t").replaceAll("\n", "\r\n");
    const wide = await check(t, saved("wide.json", Buffer.from(`\ufeff${text}`, "utf16le")));
    expect(wide).toMatchObject({ code: 2, stderr: expect.stringContaining("save it with the encoding UTF-8") });
    const { code, stdout } = await check(t, saved("windows.json", Buffer.from(`\ufeff${text}`)));
    expect(stdout).toMatch(
      /ok, 13 captured.*vouches for entries 1 to 15.*entry 18 is an erasure by postgres.*a request/s,
    );
    expect(code).toBe(0);
  });

  test("is refused when it is altered, of another key, or no receipt", async () => {
    const altered = saved("altered.json", readFileSync(receipt, "utf8").replace('"position": 15', '"position": 12'));
    const results = await Promise.all([
      check(t, altered),
      check(t, receipt, keyFiles("theirs").public),
      check(t, keys.public),
      t.archive.cli("verify", "--receipt", receipt),
      t.archive.cli("receipt", "--signing-key", keys.public),
    ]);
    expect(results.map(({ code, stderr }) => `${code} ${stderr}`)).toEqual(
      [
        /^1 .*altered after/,
        /^1 .*not signed with this key/,
        /^2 .*is no receipt/,
        /^2 .*--public-key/,
        /^2 .*Ed25519/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
  });

  test("is not written for an archive that fails, and outlasts a rebuilt chain and a removed table", async () => {
    await tamper(t, EDIT_A_VALUE);
    expect(await t.archive.cli("verify")).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/FAILED at version 6/),
    });
    expect(await t.archive.cli("receipt", "--signing-key", keys.signing)).toMatchObject({ code: 1, stdout: "" });
    await tamper(t, REBUILD);
    expect((await t.archive.cli("verify")).code).toBe(0);
    expect(await t.archive.cli("verify", "--source")).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/differs/),
    });
    expect(await check(t, receipt)).toMatchObject({ code: 1, stdout: expect.stringMatching(/rebuilt/) });
    await tamper(t, "DELETE FROM archive.tables");
    expect(await check(t, receipt)).toMatchObject({ code: 1, stdout: expect.stringMatching(/no longer has it/) });
  });
});

test("a receipt fails on a replaced view, for an auditor who can write nothing too", async () => {
  const t = await archiveWith("plain");
  const receipt = await receiptOf(t);
  const url = new URL(t.archive.url!);
  url.username = `auditor_${url.pathname.slice(-8)}`;
  await tamper(t, `CREATE ROLE ${url.username} LOGIN IN ROLE pg_read_all_data`);
  const audited = () =>
    runCli(["verify", "--receipt", receipt, "--public-key", keys.public], { DATABASE_URL: url.href });
  expect(await audited()).toMatchObject({ code: 0, stderr: "" });

  await tamper(t, `REVOKE TEMPORARY ON DATABASE ${url.pathname.slice(1)} FROM PUBLIC`);
  expect(await audited()).toMatchObject({ code: 0, stderr: expect.stringMatching(/only in part/) });

  await tamper(
    t,
    `DO $$ BEGIN EXECUTE 'CREATE OR REPLACE VIEW archive.whole_changes AS ' ||
       replace(pg_get_viewdef('archive.whole_changes'), 'x.changed_columns IS NOT NULL', 'false'); END $$`,
  );
  expect(await audited()).toMatchObject({ code: 1, stdout: expect.stringMatching(/audit.changes does not show/) });
  expect(await check(t, receipt)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/whole_changes was replaced/),
  });

  await t.archive.query("UPDATE archive.definitions SET revision = 0");
  expect(await t.archive.cli("migrate")).toMatchObject({ code: 0 });
  expect(await check(t, receipt)).toMatchObject({ code: 0 });
});

test("the scheduled run writes receipts, and fails from the moment that the chain is rebuilt", async () => {
  const t = await archiveWith("thirteen-versions");
  const receipts = join(folder, "receipts");
  const failed = async (env: NodeJS.ProcessEnv = { DELTA_AUDIT_SIGNING_KEY_FILE: keys.signing }) => {
    await runScheduledVerify(
      t.archive.context,
      { schedule: "* * * * *", receipts, signingKeyFile: env.DELTA_AUDIT_SIGNING_KEY_FILE },
      env,
      never,
    );
    return (await lastVerifyRun(t.archive.database))?.failed;
  };
  expect(await lastVerifyRun(t.archive.database)).toBeNull();
  expect(await failed({})).toBe(true);
  expect(await failed()).toBe(false);
  expect((await check(t, join(receipts, readdirSync(receipts)[0]!))).code).toBe(0);
  await tamper(t, `${EDIT_A_VALUE}; ${REBUILD}`);
  expect([await failed(), await failed()]).toEqual([true, true]);
  expect(t.archive.logs.at(-1)).toMatchObject({
    level: "error",
    table: t.name,
    message: expect.stringMatching(/rebuilt/),
  });
});

test("the check in docs/ledger.md finds a broken link with SQL alone", async () => {
  const t = await archiveWith("plain");
  const sql = /```sql\n(WITH chain.*?)```/s.exec(readFileSync("docs/ledger.md", "utf8"))![1]!;
  expect(await t.archive.query(sql)).toEqual([]);
  await tamper(t, "UPDATE archive.ledger SET recorded_by = 'x' WHERE position = 4");
  expect(await t.archive.query(sql)).toEqual([{ table_name: t.name, position: 4 }]);
});

test("a batch and an erasure of more than 10,000 changes hash alike in SQL and in the client", async () => {
  const t = await archiveWith("plain", 0);
  await tamper(
    t,
    `INSERT INTO archive.blocks (batch_id, first_seq, table_id, period, ops, partial, keys, slots, after)
     SELECT batch_id, min(n), table_id, period, array_agg(ops[1]), array_agg(false), array_agg(key::text ORDER BY n),
       archive.slots_of(table_id, array_agg(key::text)), array_agg(key || '{"v": "é"}' ORDER BY n)
     FROM archive.blocks, generate_series(4, 20000) n, jsonb_build_object('id', n) key
     GROUP BY batch_id, table_id, period, (n - 1) / 250;
     UPDATE archive.batches SET rows = 20000; ${REBUILD}`,
  );
  expect((await t.erase({ column: "v" })).changes).toMatchObject([{ count: 20_000 }]);
  await t.expectVerified();
});

test("verify passes after a dump and a restore into another major version of Postgres", async () => {
  const t = await archiveWith(PATIENTS);
  await t.erase("id=700001");
  await t.erase({ column: "notes" });
  for (const fixture of ["every-type", "special-floats", "hostile-names", "variants"]) {
    await guard(t.archive, fixture).syncCleanly();
  }
  const receipt = await receiptOf(t);

  const bin = execFileSync("test/tools/install-postgres.sh", ["18"], { encoding: "utf8" }).trim();
  const next = await startPostgres({ bin, settings: { fsync: "off", TimeZone: "Pacific/Chatham" } as any });
  afterFile(() => next.remove());
  const major = (of: string) => /\d+/.exec(execFileSync(join(of, "pg_dump"), ["--version"], { encoding: "utf8" }))![0];
  expect(major(bin)).not.toBe(major(postgresBin()));
  execFileSync(join(bin, "pg_dump"), ["-Fc", "-f", join(folder, "dump"), t.archive.url!]);
  execFileSync(join(bin, "pg_restore"), ["--exit-on-error", "--no-acl", "-d", next.url, join(folder, "dump")]);

  const env = { DATABASE_URL: next.url };
  expect(await runCli(["verify"], env)).toEqual({ ...(await t.archive.cli("verify")), code: 0 });
  expect(await runCli(["verify", "--receipt", receipt, "--public-key", keys.public], env)).toMatchObject({ code: 0 });
});
