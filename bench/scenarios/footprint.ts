// What a capture reads, holds in memory and stores.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { type Bench, changeBytes, foundIn, syncProcess, withArchive } from "../support/archive.js";
import { table } from "../support/python.js";
import { figure, memory, target } from "../support/results.js";

const ROW_GROUP_MULTIPLE = 5;

export async function optimize(bench: Bench) {
  const { path } = await table("optimize", 1_000_000);
  await withArchive(bench, async (archive) => {
    // The log alone is copied, so a read of any data file would make a gap.
    cpSync(join(path, "_delta_log"), join(archive.folder, "t/_delta_log"), { recursive: true });
    await syncProcess(archive, { path: join(archive.folder, "t"), start: "latest" });
    const [commit] = await archive.database.query<any>("SELECT operation, status FROM audit.commits");
    target(
      "OPTIMIZE with no data file there",
      commit.status,
      "captured",
      commit.operation === "OPTIMIZE" && commit.status === "captured",
    );
  });
}

export async function peakMemory(bench: Bench) {
  const measure = async (what: string, path: string, added: number, limit?: number) =>
    withArchive(bench, async (archive) => {
      const run = await syncProcess(archive, { path });
      const [{ rows }] = await archive.database.query<any>(
        "SELECT sum(inserted + updated)::bigint AS rows FROM audit.commits",
      );
      if (rows !== added) throw new Error(`${what}: ${rows} changes were archived, not ${added}`);
      memory(`${what}, in ${figure(run.seconds)} s`, [run], limit);
    });
  await measure("10M-row commit", (await table("insert", 10_000_000)).path, 10_000_000);
  await measure(
    "500 columns: 100,000 rows inserted, half updated",
    (await table("columns_500", 100_000)).path,
    150_000,
  );
  const { path } = await table("large_values", 300);
  const duckdb = await (await DuckDBInstance.create()).connect();
  const largest = Number(
    (
      await duckdb.runAndReadAll(`SELECT max(row_group_bytes) FROM parquet_metadata('${path}/*.parquet')`)
    ).getRows()[0]![0],
  );
  await measure(
    `300 values of 1 MB inserted, half updated (row group ${Math.round(largest / 2 ** 20)} MiB)`,
    path,
    450,
    2 ** 30 + ROW_GROUP_MULTIPLE * largest,
  );
}

export async function wideUpdate(bench: Bench) {
  const { path } = await table("columns_100", 20_000);
  const bytesFrom = (start: number) =>
    withArchive(bench, async (archive) => {
      await syncProcess(archive, { path, start });
      return { bytes: await changeBytes(archive), updates: (await foundIn(archive)).removed[0]! };
    });
  const [both, update] = [await bytesFrom(0), await bytesFrom(1)];
  const times = update.bytes / (both.bytes - update.bytes);
  const measured = `${figure(times)} (${Math.round(update.bytes / update.updates)} B)`;
  target("disk for a one-column update of 100 columns, against an insert", measured, "at most 1.2", times <= 1.2);
}
