// What a command has reported outlasts a crash.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@jest/globals";
import { openPostgres } from "../../src/archive/database/postgres.js";
import { recordGaps } from "../../src/archive/recording/history.js";
import { Fixture } from "../fixtures/fixture.js";
import { afterFile, scratchFolder } from "../support/cleanup.js";
import { BIN, cleanEnv, runCli } from "../support/cli.js";
import { startPostgres } from "../support/servers.js";

/** The files that a command had written and not synced, first when it printed its result and then when it ended. */
function unsynced(folder: string, ...args: string[]) {
  const trace = join(folder, "trace");
  const calls = "trace=write,pwrite64,writev,pwritev,fsync,fdatasync";
  const command = [process.execPath, BIN, "--data-dir", join(folder, "new", "archive"), ...args];
  execFileSync("strace", ["-f", "--seccomp-bpf", "-y", "-s0", "-e", calls, "-o", trace, ...command], {
    env: cleanEnv(),
    stdio: "pipe",
  });
  const [dirty, synced] = [new Set<string>(), new Set<string>()];
  let atResult: string[] | undefined;
  for (const [, call, fd, path] of readFileSync(trace, "utf8").matchAll(/^\d+ +(\w+)\((\d+)<([^>]*)>/gm)) {
    const file = path!.replace("postgres.new", "postgres");
    if (call!.endsWith("sync")) {
      synced.add(file);
      dirty.delete(file);
    } else if (fd === "1") atResult ??= [...dirty];
    else if (/\/postgres\/(base|global|pg_xact|pg_wal)\/[\dA-F/]+$/.test(file)) dirty.add(file);
  }
  return { atResult, atEnd: [...dirty], synced: [...synced] };
}

test("the embedded archive is on disk before a command reports success", () => {
  const folder = scratchFolder();
  const table = new Fixture("plain", join(folder, "plain"), 2);
  const isLog = (file: string) => file.includes("/pg_wal/");

  const created = unsynced(folder, "sync", table.path, "--key", "id");
  expect(created.synced).toEqual(expect.arrayContaining([folder, join(folder, "new"), join(folder, "new", "archive")]));
  table.advance();
  const later = [
    ["sync", "plain"],
    ["safe-to-vacuum", "plain"],
    ["erase", "plain", "--key", "id=1", "--reason", "asked", "--yes"],
  ].map((args) => unsynced(folder, ...args));
  for (const { atResult, atEnd, synced } of [created, ...later]) {
    expect(synced.some(isLog)).toBe(true);
    expect(atResult?.filter(isLog)).toEqual([]);
    expect(atEnd).toEqual([]);
  }
});

test("on a server with synchronous_commit off, a crash loses nothing that was reported", async () => {
  const postgres = await startPostgres({ settings: { fsync: "off", synchronous_commit: "off", autovacuum: "off" } });
  afterFile(() => postgres.remove());
  const database = openPostgres(postgres.url);
  afterFile(() => database.close());
  const cli = (...args: string[]) => runCli(args, { DATABASE_URL: postgres.url });
  // With these held still, the log is written only by a commit that waits for it.
  async function crashAfter(work: () => Promise<unknown>) {
    const writers = await database.query<{ pid: number }>(
      "SELECT pid FROM pg_stat_activity WHERE backend_type IN ('walwriter', 'background writer')",
    );
    for (const { pid } of writers) process.kill(pid, "SIGSTOP");
    try {
      await work();
    } finally {
      const stopped = postgres.stop("SIGQUIT");
      for (const { pid } of writers) process.kill(pid, "SIGKILL");
      await stopped;
    }
    await postgres.start();
  }
  const table = new Fixture("plain", join(scratchFolder(), "plain"), 3);

  await crashAfter(async () => {
    expect(await cli("sync", table.path)).toMatchObject({ code: 0 });
    expect(await cli("safe-to-vacuum", "plain")).toMatchObject({ code: 0 });
  });
  expect(await database.query("SELECT archived_version FROM audit.tables")).toEqual([{ archived_version: 3 }]);

  table.advance();
  expect(await cli("safe-to-vacuum", "plain")).toMatchObject({ code: 1 });
  const [pending] = await database.query<{ id: number }>("SELECT id FROM archive.commits WHERE status = 'pending'");
  // This is one statement, outside any transaction of ours.
  await crashAfter(() => recordGaps(database, [pending!.id], "vacuumed", "A file is gone."));
  expect(await database.query("SELECT gaps FROM audit.tables")).toEqual([{ gaps: 1 }]);
});
