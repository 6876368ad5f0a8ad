// The way from DuckDB's file to Postgres: read while it grows.
import { appendFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "@jest/globals";
import { AuditError } from "../../src/model/errors.js";
import { refuse } from "../../src/rows/duckdb-errors.js";
import { Engine } from "../../src/rows/engine.js";
import { GrowingFile } from "../../src/rows/growing-file.js";
import { never } from "../support/archive.js";
import { scratchFolder } from "../support/cleanup.js";

// DuckDB's asynchronous writer can deadlock there, though not each time.
test("a statement that fails while it writes a file always ends", async () => {
  const engine = new Engine();
  for (let round = 0; round < 60; round++) {
    const last = 20_000 + round * 1000;
    const rows = `SELECT CASE WHEN i = ${last} THEN ${refuse("limit", "too large")} ELSE repeat('x', 200) END FROM range(${last + 1}) t(i)`;
    await expect(
      engine.withWorkspace(never, (workspace) =>
        workspace.run(`COPY (${rows}) TO '${workspace.folder}/lines' (FORMAT csv, USE_TMP_FILE false)`),
      ),
    ).rejects.toThrow("too large");
  }
  await engine.close();
});

describe("a growing file", () => {
  const begun = () => {
    const path = join(scratchFolder(), "lines");
    writeFileSync(path, "first ");
    return path;
  };

  test("is read to its end, however long the writer pauses", async () => {
    const path = begun();
    const file = new GrowingFile(
      path,
      sleep(100).then(() => appendFileSync(path, "last")),
    );
    await file.reach(6);
    expect(await text(file.read())).toBe("first last");
  });

  test.each([true, false])("never ends if its writer fails (the file is removed: %s)", async (removes) => {
    const path = begun();
    const failure = new AuditError("limit", "too large");
    if (removes) rmSync(path);
    const file = new GrowingFile(
      path,
      sleep(50).then(() => Promise.reject(failure)),
    );
    await expect(text(file.read())).rejects.toBe(failure);
    await expect(file.reach(1)).rejects.toBe(failure);
  });
});

test("a statement that is still running when its work ends is cancelled, and the engine goes on", async () => {
  const engine = new Engine();
  const { endless } = await engine.withWorkspace(never, async (workspace) => {
    const endless = workspace.run("SELECT sum(hash(range)) FROM range(1e15::BIGINT)").catch((error) => error);
    await sleep(300);
    return { endless };
  });
  expect(await endless).toMatchObject({ kind: "cancelled" });
  expect(await engine.withWorkspace(never, (workspace) => workspace.query("SELECT 1 AS n"))).toEqual([{ n: 1 }]);
  await engine.close();
});
