// Questions whose answer is small, as the history, the columns or the erasures grow.
import { strictEqual } from "node:assert";
import { join } from "node:path";
import { type Archive, type Bench, commandProcess, syncProcess, withArchive } from "../support/archive.js";
import { table } from "../support/python.js";
import { figure, inTurn, median, ratio, repeat, target, timed, times } from "../support/results.js";

const RUNS = 7;

/** The time in Postgres, of a query that gives this many rows. */
async function asked({ database }: Archive, rows: number, from: string) {
  const ask = async () =>
    strictEqual((await database.query<{ count: number }>(`SELECT count(*) FROM ${from}`))[0]!.count, rows);
  return { seconds: await timed(ask) };
}

export async function growth(bench: Bench) {
  await withArchive(bench, async (archive) => {
    const archived = async (kind: string, size: number) => {
      const { path, version } = await table(kind, size);
      const name = `${kind}_${size}`;
      await syncProcess(archive, { path, name, snapshot: "auto" });
      return { name, version };
    };
    const compare = async <T>(
      what: string,
      [short, long]: T[],
      ask: (of: T) => ReturnType<typeof asked>,
      atMost: number,
    ) => {
      const runs = await inTurn(RUNS, { before: () => ask(short!), after: () => ask(long!) });
      ratio(
        `${what} (${figure(median(runs.before))} s, then ${figure(median(runs.after))} s)`,
        runs.after,
        runs.before,
        { atMost },
      );
    };

    const large = [await archived("three_rows", 100_000), await archived("three_rows", 1_000_000)];
    const churned = [await archived("churn", 50), await archived("churn", 500)];
    await compare(
      "diff of 3 rows, in 100,000 and 1M changes",
      large,
      (t) => asked(archive, 3, `audit.diff('${t.name}', 0, 1)`),
      2,
    );
    await compare(
      "as-of of 2,000 rows at each of the last 6 versions, in 100,000 and 1M changes",
      churned,
      (t) =>
        asked(
          archive,
          12_000,
          `generate_series(${t.version - 5}, ${t.version}) v, audit.as_of('${t.name}', v::bigint)`,
        ),
      2,
    );
    const out = join(archive.folder, "report.html");
    await compare(
      "report of 3 changes, in 100,000 and 1M",
      large,
      (t) => commandProcess(archive, ["report", t.name, "--from", "1", "--out", out]),
      2,
    );

    const widened = await archived("ten_columns", 50_000);
    await compare(
      "as-of of 50,000 rows, after 10 added columns",
      [0, 10],
      (v) => asked(archive, 50_000, `audit.as_of('${widened.name}', ${v})`),
      1.5,
    );
    const { name } = await archived("added_columns", 200);
    const wide = await inTurn(RUNS, {
      "history, after 200 added columns": () => asked(archive, 1, `audit.row_history('${name}', '{"id": 7}')`),
      "as-of of 1,001 rows": () => asked(archive, 1001, `audit.as_of('${name}', 200)`),
      blame: () => asked(archive, 208, `audit.blame('${name}', '{"id": 7}')`),
      "blame, as a whole process": () => commandProcess(archive, ["blame", name, "--key", "id=7"]),
    });
    times(wide);
    target(
      "blame after 200 added columns",
      `${figure(median(wide.blame))} s`,
      "at most 0.5 s",
      median(wide.blame) <= 0.5,
    );
  });
  await underErasures(bench);
}

async function underErasures(bench: Bench) {
  const { path } = await table("backlog", 5000);
  const sync = (erasures: number) =>
    withArchive(bench, async (archive) => {
      await syncProcess(archive, { path, start: 5000 });
      await archive.database.query(
        `INSERT INTO archive.erasures (table_id, columns, renames_seen, hashed, salt, subjects)
         SELECT 1, '{id}', 0, '{f}', salt, ARRAY[archive.subject_digest(salt, jsonb_build_object('id', -n), '{id}')]
         FROM (SELECT gen_random_uuid() OFFSET 0) s(salt), generate_series(1, ${erasures}) n`,
      );
      return syncProcess(archive, { path, start: 4800 });
    });
  const runs = {
    // With any erasure at all, the log before `start` is read once, for the columns that it had.
    "200 small commits, under one erasure": await repeat(bench.runs, () => sync(1)),
    "under 10,000 erasures": await repeat(bench.runs, () => sync(10_000)),
  };
  times(runs);
}
