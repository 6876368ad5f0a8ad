// A 1,000-row update of a large table, against whole-snapshot time travel.
import { execFileSync } from "node:child_process";
import { DuckDBInstance } from "@duckdb/node-api";
import { type Bench, foundIn, syncProcess, withArchive } from "../support/archive.js";
import { peer, python, type Table, table } from "../support/python.js";
import { type Found, median, ratio, repeat, timed, times } from "../support/results.js";
import { warmCaptures } from "../support/warm-captures.js";

const CAPTURES = 9;

export async function smallUpdate(bench: Bench) {
  const tenth = await captures(bench, await table("small_update", 1_000_000));
  console.log("1M rows");
  times({ "delta-audit": tenth });

  const half = await table("small_update", 5_000_000);
  const ofHalf = {
    "delta-audit": await captures(bench, half),
    "DuckDB time travel": await duckDbTimeTravel(half, bench.runs),
  };
  console.log("5M rows");
  times(ofHalf);
  ratio("times faster than DuckDB", ofHalf["DuckDB time travel"], ofHalf["delta-audit"], { atLeast: 50 });

  const whole = await table("small_update", 10_000_000);
  const ours = await captures(bench, whole);
  const peers = {
    "DuckDB time travel": await duckDbTimeTravel(whole, bench.runs),
    "Spark time travel": await withArchive(bench, ({ url }) => peer("spark_time_travel", whole, url, bench.runs)),
  };
  const processes = await repeat(bench.runs, () =>
    withArchive(bench, async (archive) => ({
      ...(await syncProcess(archive, { path: whole.path, start: "latest" })),
      found: await foundIn(archive),
    })),
  );
  console.log("10M rows");
  times({ "delta-audit": ours, "delta-audit, as a new sync process": processes, ...peers });
  ratio("times faster than the faster peer", Object.values(peers).sort((a, b) => median(a) - median(b))[0]!, ours, {
    atLeast: 100,
  });
  ratio("time against a table a tenth the size", ours, tenth, { atMost: 1.5 });
}

const captures = (bench: Bench, { path }: Table) => warmCaptures(bench, { path }, CAPTURES);

async function duckDbTimeTravel({ path, version }: Table, runs: number) {
  const list = "import sys, deltalake; print(deltalake.DeltaTable(sys.argv[1], version=int(sys.argv[2])).file_uris())";
  const [before, after] = [version - 1, version].map(
    (v) => `FROM read_parquet(${execFileSync(python, ["-c", list, path, String(v)])})`,
  );
  const instance = await DuckDBInstance.create();
  const connection = await instance.connect();
  const side = async (from?: string, except?: string) => {
    await connection.run(`CREATE OR REPLACE TEMP TABLE side AS ${from} EXCEPT ALL ${except}`);
    return (await connection.runAndReadAll("SELECT count(*), sum(id), sum(quantity) FROM side"))
      .getRows()[0]!
      .map(Number);
  };
  const results = await repeat(runs, async () => {
    const found = {} as Found;
    return {
      found,
      seconds: await timed(async () =>
        Object.assign(found, { removed: await side(before, after), added: await side(after, before) }),
      ),
    };
  });
  connection.closeSync();
  instance.closeSync();
  return results;
}
