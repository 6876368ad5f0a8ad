// Large commits, against the change feed and against bare COPY.
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { type Bench, changeBytes, foundIn, syncProcess, withArchive } from "../support/archive.js";
import { peer, type Table, table } from "../support/python.js";
import { type Found, memory, ratio, repeat, type Run, target, timed, times } from "../support/results.js";

export async function insert(bench: Bench) {
  const rows = 5_000_000;
  const plain = await table("insert", rows);
  const ours = await syncs(bench, plain);
  const floor = await bareCopy(bench, plain);
  times({ "delta-audit": ours, "bare COPY": floor });
  ratio("share of the floor's rate", floor, ours, { atLeast: 0.7 });
  memory("peak memory", ours);
  const bytes = ours[0]!.bytes / rows;
  target("disk for a change, with indexes", `${Math.round(bytes)} B`, "at most 450 B", bytes <= 450);
  await againstFeeds(bench, ours, await table("insert", rows, true));
}

export async function merge(bench: Bench) {
  await againstFeeds(bench, await syncs(bench, await table("merge", 1_000_000)), await table("merge", 1_000_000, true));
}

function syncs(bench: Bench, { path }: Table) {
  return repeat(bench.runs, () =>
    withArchive(bench, async (archive) => ({
      ...(await syncProcess(archive, { path, start: "latest" })),
      found: await foundIn(archive),
      bytes: await changeBytes(archive),
    })),
  );
}

async function againstFeeds(bench: Bench, ours: Run[], withFeed: Table) {
  const feed = (name: string) => withArchive(bench, ({ url }) => peer(name, withFeed, url, bench.runs));
  const peers = {
    "delta-rs feed into COPY": await feed("delta_rs_feed"),
    "Spark feed by JDBC": await feed("spark_feed"),
  };
  times({ "delta-audit": ours, ...peers });
  for (const [name, runs] of Object.entries(peers)) ratio(`times faster than ${name}`, runs, ours, { atLeast: 1 });
}

function bareCopy(bench: Bench, { path }: Table) {
  return withArchive(bench, async ({ database, folder }) => {
    const file = join(folder, "rows.csv");
    const duckdb = await DuckDBInstance.create();
    await (
      await duckdb.connect()
    ).run(`SET TimeZone = 'UTC';
      COPY (SELECT 0, row_number() OVER (), 'insert', to_json({id: id}), to_json(t) FROM '${path}/*.parquet' t)
      TO '${file}' (HEADER false, DELIMITER '\x01', QUOTE '', ESCAPE '')`);
    duckdb.closeSync();
    const script = <Row>(sql: string) => database.transaction((transaction) => transaction.script<Row>(sql));
    return repeat(bench.runs, async (): Promise<Run> => {
      await script(`DROP TABLE IF EXISTS floor;
        CREATE TABLE floor (version bigint, seq bigint, op text, key jsonb, data jsonb, PRIMARY KEY (version, seq));
        CREATE INDEX ON floor (key)`);
      await script("CHECKPOINT");
      const seconds = await timed(() =>
        database.transaction((t) => t.copyIn("floor", "FORMAT csv, DELIMITER '\x01', QUOTE '\x02'", file)),
      );
      const [found] = await script<Found>(`SELECT json_build_array(0, 0, 0) AS removed,
        json_build_array(count(*), sum((data -> 'id')::bigint), sum((data -> 'quantity')::bigint)) AS added FROM floor`);
      return { seconds, found };
    });
  });
}
