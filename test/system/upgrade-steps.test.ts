// The move of a released archive into blocks: stopped at each step, killed, and with rows that were tampered with.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, test } from "@jest/globals";
import type { Database } from "../../src/archive/database/database.js";
import { assertMigrated, migrate } from "../../src/archive/database/migrate.js";
import { openDatabase } from "../../src/archive/database/open.js";
import { loadRelease, RELEASED_RECEIPT } from "../release/released-archive.js";
import { createDatabase } from "../support/archive.js";
import { afterFile, scratchFolder } from "../support/cleanup.js";
import { BIN, cleanEnv, runCli } from "../support/cli.js";
import { copyEmptyCluster } from "../support/empty-cluster.js";

const CHANGES = `SELECT count(*), md5(string_agg(concat_ws(' ', table_name, generation, version, seq, op, key, before, after,
  changed_columns, paired_by), E'\\n' ORDER BY table_name, generation, version, seq)) FROM audit.changes`;

async function released() {
  const url = await createDatabase();
  const database = await openDatabase({ url, dataDir: "", create: true });
  afterFile(() => database.close());
  await loadRelease(database);
  return { database, env: { DATABASE_URL: url } };
}

/** Its next transaction after `steps` does all its work, and then ends as a killed process's does. */
function dyingAfter(database: Database, steps: number): Database {
  const transaction: Database["transaction"] = (work) =>
    database.transaction(async (inner) => {
      const result = await work(inner);
      if (steps-- === 0) await inner.query("SELECT pg_terminate_backend(pg_backend_pid())");
      return result;
    });
  return { ...database, transaction };
}

test("cut off in each step, it answers nothing until it has finished, and then as the release did", async () => {
  const { database, env } = await released();
  const changes = await database.query(CHANGES);
  const options = { changesInAStep: 200 };
  await expect(migrate(dyingAfter(database, 0), options)).rejects.toThrow();
  expect(await database.query(CHANGES)).toEqual(changes);

  let [deaths, moved] = [0, 0];
  const onProgress = (progress: { moved: number; altered: number[] }) => {
    expect(progress).toMatchObject({ altered: [] });
    expect(progress.moved).toBeGreaterThanOrEqual(moved);
    ({ moved } = progress);
  };
  while (!(await migrate(dyingAfter(database, 1), { ...options, onProgress }).catch(() => null))) {
    expect(++deaths).toBeLessThan(50);
    await expect(assertMigrated(database)).rejects.toThrow("delta-audit migrate");
    for (const question of [
      CHANGES,
      "SELECT FROM audit.changes WHERE table_name = 'people' AND version = 1",
      "SELECT audit.as_of('people', 1)",
      "SELECT audit.verify('people')",
    ]) {
      await expect(database.query(question)).rejects.toThrow("is being upgraded");
    }
  }
  expect(deaths).toBeGreaterThan(3);
  expect(await database.query(CHANGES)).toEqual(changes);
  expect(changes).toMatchObject([{ count: moved }]);
  expect(await runCli(["verify", ...RELEASED_RECEIPT], env)).toMatchObject({ code: 0 });
  // What a process of the release would go on to do.
  for (const statement of ["SELECT archive.open_period()", "UPDATE archive.changes SET after = NULL"]) {
    await expect(database.query(statement)).rejects.toThrow("does not exist");
  }
});

test("processes that start together take turns, and each counts what all have moved", async () => {
  const { database } = await released();
  const changes = await database.query(CHANGES);
  const counts: number[] = [];
  const options = { changesInAStep: 200, onProgress: ({ moved }: { moved: number }) => counts.push(moved) };
  await Promise.all([migrate(database, options), migrate(database, options), migrate(database, options)]);
  expect(await database.query(CHANGES)).toEqual(changes);
  expect(changes).toMatchObject([{ count: Math.max(...counts) }]);
});

test("an embedded archive goes on after kill -9", async () => {
  const dataDir = scratchFolder();
  await copyEmptyCluster(dataDir);
  const database = await openDatabase({ dataDir, create: true });
  await loadRelease(database).finally(() => database.close());
  const env = { DELTA_AUDIT_DATA_DIR: dataDir };
  const child = spawn(process.execPath, [BIN, "migrate"], { env: cleanEnv(env), stdio: ["ignore", "ignore", "pipe"] });
  expect(String(await once(child.stderr, "data"))).toMatch(/^Moved [\d,]+ of [\d,]+ changes into blocks/);
  child.kill("SIGKILL");
  await once(child, "close");
  expect(await runCli(["migrate"], env)).toMatchObject({ code: 0 });
  expect(await runCli(["verify", ...RELEASED_RECEIPT], env)).toMatchObject({ code: 0 });
});

test("rows that were tampered with are moved as they are, and verify goes on saying so", async () => {
  const { database, env } = await released();
  await database.transaction((transaction) =>
    transaction.script(`SET LOCAL session_replication_role = replica;
      DELETE FROM archive.changes WHERE seq = 7 AND batch_id = (SELECT id FROM archive.batches ORDER BY rows DESC LIMIT 1)`),
  );
  const changes = await database.query(CHANGES);
  expect(await runCli(["migrate"], env)).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("1 version did not match the ledger"),
  });
  expect(await database.query(CHANGES)).toEqual(changes);
  expect(await runCli(["verify"], env)).toMatchObject({ code: 1, stdout: expect.stringContaining("added or removed") });
});

test("a user's view of the private table is named before anything is moved, and a grant on it is kept", async () => {
  const { database } = await released();
  await database.query("CREATE VIEW public.mine AS SELECT op FROM archive.changes");
  await database.query("GRANT SELECT ON archive.changes TO released_monitor");
  await expect(migrate(database)).rejects.toThrow("The view public.mine reads the private table");
  await database.query("DROP VIEW public.mine");
  await migrate(database);
  const granted = await database.query(
    "SELECT WHERE has_table_privilege('released_monitor', 'archive.blocks', 'SELECT')",
  );
  expect(granted).toHaveLength(1);
});

test("an erasure in a migrated block leaves no salt and no slot that confirms the row, and the receipt holds", async () => {
  const { database, env } = await released();
  const [first] = await database.query<any>(
    `SELECT t.name, x.batch_id, x.key::jsonb AS key, replace(x.salt::text, '-', '') AS salt
     FROM archive.changes x JOIN archive.tables t ON t.id = table_id
     WHERE seq = 7 AND batch_id = (SELECT id FROM archive.batches ORDER BY rows DESC LIMIT 1)`,
  );
  await migrate(database);
  const block = `SELECT encode(salts, 'hex') AS salts, slots = archive.slots_of(table_id, keys) AS is_filed, keys[7] AS key
    FROM archive.blocks WHERE (batch_id, first_seq) = (${first.batch_id}, 1)`;
  expect((await database.query<any>(block))[0].salts).toContain(first.salt);
  const erased = await runCli(
    ["erase", first.name, "--key", JSON.stringify(first.key), "--reason", "asked", "--yes"],
    env,
  );
  expect(erased).toMatchObject({ code: 0 });
  expect(await database.query(block)).toEqual([
    { salts: expect.not.stringContaining(first.salt), is_filed: true, key: null },
  ]);
  expect(await runCli(["verify", ...RELEASED_RECEIPT], env)).toMatchObject({ code: 0 });
});
