// A 1,000-row update of a large table, against whole-snapshot time travel.
import { execFileSync } from "node:child_process";
import { DuckDBInstance } from "@duckdb/node-api";
import { type Bench, foundIn, syncProcess, withArchive } from "../support/archive.js";
import { peer, python, type Table, table } from "../support/python.js";
import { type Found, inTurn, median, ratio, repeat, timed, times } from "../support/results.js";
import { warmCaptures } from "../support/warm-captures.js";

const CAPTURES_A_ROUND = 5;

export async function smallUpdate(bench: Bench) {
  const [tenth, half, whole] = [
    await table("small_update", 1_000_000),
    await table("small_update", 5_000_000),
    await table("small_update", 10_000_000),
  ];
  const captures = ({ path }: Table) => warmCaptures(bench, { path }, CAPTURES_A_ROUND);
  const runs = await inTurn(bench.runs, {
    ofTenth: () => captures(tenth),
    ofHalf: () => captures(half),
    duckDbOfHalf: () => duckDbTimeTravel(half),
    ours: () => captures(whole),
    duckDb: () => duckDbTimeTravel(whole),
  });
  console.log("1M rows");
  times({ "delta-audit": runs.ofTenth });

  console.log("5M rows");
  times({ "delta-audit": runs.ofHalf, "DuckDB time travel": runs.duckDbOfHalf });
  ratio("times faster than DuckDB", runs.duckDbOfHalf, runs.ofHalf, { atLeast: 50 });

  const { ours } = runs;
  // Its runs share one JVM, which is faster once it is warm.
  const spark = await withArchive(bench, ({ url }) => peer("spark_time_travel", whole, url, bench.runs));
  const peers = { "DuckDB time travel": runs.duckDb, "Spark time travel": spark };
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
  ratio("time against a table a tenth the size", ours, runs.ofTenth, { atMost: 1.5 });
}

async function duckDbTimeTravel({ path, version }: Table) {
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
  const found = {} as Found;
  const seconds = await timed(async () =>
    Object.assign(found, { removed: await side(before, after), added: await side(after, before) }),
  );
  connection.closeSync();
  instance.closeSync();
  return { seconds, found };
}
