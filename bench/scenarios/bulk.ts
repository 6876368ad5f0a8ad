// Large commits, against the change feed and against bare COPY.
import { createReadStream, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { DuckDBInstance } from "@duckdb/node-api";
import pg from "pg";
import { from as copyFrom } from "pg-copy-streams";
import { type Bench, changeBytes, foundIn, syncProcess, withArchive } from "../support/archive.js";
import { peer, type Table, table } from "../support/python.js";
import { type Found, inTurn, memory, ratio, type Run, target, timed, times } from "../support/results.js";

const FEEDS = { "delta-rs feed into COPY": "delta_rs_feed", "Spark feed by JDBC": "spark_feed" };

export async function insert(bench: Bench, key = "id") {
  const rows = 5_000_000;
  const [plain, withFeed] = [await table("insert", rows), await table("insert", rows, true)];
  const runs = await inTurn(bench.runs, {
    "bare COPY": () => bareCopy(bench, plain, key),
    "delta-audit": () => sync(bench, plain, key),
    ...feeds(bench, withFeed, key),
  });
  const isByText = key !== "id";
  againstFeeds(runs, isByText ? 1.2 : 1.5);
  const ours = runs["delta-audit"];
  ratio("times the rate of bare COPY", runs["bare COPY"], ours, { atLeast: isByText ? 1 : 1.5 });
  memory("peak memory", ours);
  const bytes = ours[0]!.bytes / rows;
  const files = readdirSync(plain.path).filter((name) => name.endsWith(".parquet"));
  const parquet = files.reduce((sum, name) => sum + statSync(join(plain.path, name)).size, 0) / rows;
  const most = isByText ? 130 : 100;
  const measured = `${Math.round(bytes)} B, where the source's Parquet takes ${Math.round(parquet)} B`;
  target("disk for a change, with indexes", measured, `at most ${most} B`, bytes <= most);
}

/** Keys that come in no order, as UUIDs do, cost everyone's index more. */
export const insertByText = (bench: Bench) => insert(bench, "note");

export async function merge(bench: Bench) {
  const [plain, withFeed] = [await table("merge", 1_000_000), await table("merge", 1_000_000, true)];
  againstFeeds(await inTurn(bench.runs, { "delta-audit": () => sync(bench, plain), ...feeds(bench, withFeed) }), 1.5);
}

function sync(bench: Bench, { path }: Table, key = "id") {
  return withArchive(bench, async (archive) => ({
    ...(await syncProcess(archive, { path, key: [key], start: "latest" })),
    found: await foundIn(archive),
    bytes: await changeBytes(archive),
  }));
}

function feeds(bench: Bench, withFeed: Table, key = "id") {
  const run = (name: string) => withArchive(bench, async ({ url }) => (await peer(name, withFeed, url, 1, key))[0]!);
  return Object.fromEntries(Object.entries(FEEDS).map(([label, name]) => [label, () => run(name)]));
}

function againstFeeds(runs: Record<string, Run[]>, atLeast: number) {
  times(runs);
  for (const name of Object.keys(FEEDS)) {
    ratio(`times faster than ${name}`, runs[name]!, runs["delta-audit"]!, { atLeast });
  }
}

function bareCopy(bench: Bench, { path }: Table, key: string) {
  return withArchive(bench, async ({ url, database, folder }) => {
    const file = join(folder, "rows.csv");
    const duckdb = await DuckDBInstance.create();
    await (
      await duckdb.connect()
    ).run(`SET TimeZone = 'UTC';
      COPY (SELECT 0, row_number() OVER (), 'insert', to_json({${key}: ${key}}), to_json(t) FROM '${path}/*.parquet' t)
      TO '${file}' (HEADER false, DELIMITER '\x01', QUOTE '', ESCAPE '')`);
    duckdb.closeSync();
    const script = <Row>(sql: string) => database.transaction((transaction) => transaction.script<Row>(sql));
    await script(`
        CREATE TABLE floor (version bigint, seq bigint, op text, key jsonb, data jsonb, PRIMARY KEY (version, seq));
        CREATE INDEX ON floor (key)`);
    await script("CHECKPOINT");
    const client = new pg.Client(url);
    await client.connect();
    const copy = () => client.query(copyFrom("COPY floor FROM STDIN WITH (DELIMITER '\x01')"));
    const seconds = await timed(() => pipeline(createReadStream(file, { highWaterMark: 2 ** 18 }), copy()));
    await client.end();
    const [found] = await script<Found>(`SELECT json_build_array(0, 0, 0) AS removed,
        json_build_array(count(*), sum((data -> 'id')::bigint), sum((data -> 'quantity')::bigint)) AS added FROM floor`);
    return { seconds, found };
  });
}
