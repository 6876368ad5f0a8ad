// Thousands of small commits, against bare Postgres transactions that insert the same rows.
import pg from "pg";
import { type Bench, foundIn, syncProcess, withArchive } from "../support/archive.js";
import { table } from "../support/python.js";
import { ratio, repeat, type Run, timed, times } from "../support/results.js";

const COMMITS = 5000;

export async function backlog(bench: Bench) {
  const { path } = await table("backlog", COMMITS);
  let commits: { version: number; rows: string }[] = [];
  const ours = await repeat(bench.runs, () =>
    withArchive(bench, async (archive) => {
      const run = { ...(await syncProcess(archive, { path })), found: await foundIn(archive) };
      commits = await archive.database.query(
        "SELECT version, jsonb_agg(after)::text AS rows FROM audit.changes GROUP BY 1 ORDER BY 1",
      );
      return run;
    }),
  );
  const bare = await repeat(bench.runs, () => withArchive(bench, ({ url }) => bareTransactions(url, commits)));
  times({ "delta-audit": ours, "bare transactions": bare });
  ratio("share of the bare rate", bare, ours, { atLeast: 0.27 });

  const half = await repeat(bench.runs, () =>
    withArchive(bench, (archive) => syncProcess(archive, { path, start: COMMITS / 2 })),
  );
  times({ "delta-audit, half the commits": half });
  ratio("time for twice the commits", ours, half, { atMost: 2.2 });
}

async function bareTransactions(url: string, commits: { version: number; rows: string }[]): Promise<Run> {
  const client = new pg.Client(url);
  await client.connect();
  await client.query(
    "CREATE TABLE bare (version bigint, seq bigint, key jsonb, data jsonb, PRIMARY KEY (version, seq)); CREATE INDEX ON bare (key)",
  );
  const text =
    "INSERT INTO bare SELECT $1, seq, jsonb_build_object('id', data -> 'id'), data FROM jsonb_array_elements($2) WITH ORDINALITY t(data, seq)";
  const seconds = await timed(async () => {
    for (const { version, rows } of commits) {
      await client.query("BEGIN");
      await client.query({ name: "insert", text, values: [version, rows] });
      await client.query("COMMIT");
    }
  });
  const { rows } = await client.query(`SELECT json_build_array(0, 0, 0) AS removed,
    json_build_array(count(*), sum((data -> 'id')::bigint), sum((data -> 'quantity')::bigint)) AS added FROM bare`);
  await client.end();
  return { seconds, found: rows[0] };
}
