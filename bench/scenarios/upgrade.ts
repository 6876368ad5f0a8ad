// Blocks against release 0.1.0, whose dist/src/cli/main.js BENCH_OTHER_BUILD names: disk, scans and the migration.
import { strictEqual } from "node:assert";
import { type Archive, type Bench, changeBytes, commandProcess, syncProcess, withArchive } from "../support/archive.js";
import { table } from "../support/python.js";
import { ratio, repeat, target, timed, times } from "../support/results.js";

const CHANGES = 10_000_000;
const COMMITS = 5000;

export async function upgrade(bench: Bench) {
  const release = process.env.BENCH_OTHER_BUILD;
  if (!release) return console.log("  Not run: set BENCH_OTHER_BUILD to the dist/src/cli/main.js of release 0.1.0.");
  await smallCommits(bench, release);

  const { path } = await table("insert", CHANGES);
  const work = async (archive: Archive) => {
    const captured = [await syncProcess(archive, { path }, {}, release)];
    const [before, rowScans] = [await changeBytes(archive, "archive.changes"), await scans(bench, archive)];
    const migrated = [await commandProcess(archive, ["migrate"])];
    const [after, blockScans] = [await changeBytes(archive), await scans(bench, archive)];
    times({ "the release's capture of 10M changes": captured, "their migration": migrated });
    ratio("the migration's rate against the capture's", captured, migrated, { atLeast: 1 });
    console.log(
      `  disk for a change: ${Math.round(before / CHANGES)} B, and ${Math.round(after / CHANGES)} B once migrated`,
    );
    times({ "a scan with a filter, in the release": rowScans, "in blocks": blockScans });
    ratio("a scan against the release's", blockScans, rowScans, { atMost: 1 });
  };
  await withArchive(bench, work, release);
}

async function smallCommits(bench: Bench, release: string) {
  const { path } = await table("backlog", COMMITS);
  const bytes = (stored: string, bin?: string) =>
    withArchive(
      bench,
      async (archive) => {
        await syncProcess(archive, { path }, {}, bin);
        const [whole] = await archive.database.query<{ bytes: number }>(
          `SELECT sum(pg_total_relation_size(oid))::bigint AS bytes FROM pg_class
           WHERE relnamespace = 'archive'::regnamespace AND relkind = 'r'`,
        );
        return [await changeBytes(archive, stored), whole!.bytes].map((all) => Math.round(all / (10 * COMMITS)));
      },
      bin,
    );
  const [theirs, ours] = [await bytes("archive.changes", release), await bytes("archive.blocks")];
  const text = ([own, all]: number[]) => `${own} B, and ${all} B with commits and ledger`;
  target(
    "disk for a change in commits of 10 rows",
    text(ours),
    `at most the release's ${text(theirs)}`,
    ours[1]! <= theirs[1]!,
  );
}

async function scans(bench: Bench, { database }: Archive) {
  await database.query("VACUUM ANALYZE");
  const scan = () =>
    database.transaction(async (transaction) => {
      const found = await transaction.query(
        "SELECT seq FROM audit.changes WHERE table_name = 't' AND after ->> 'id' = '4242'",
      );
      strictEqual(found.length, 1);
    });
  await scan();
  return repeat(Math.max(3, bench.runs), async () => ({ seconds: await timed(scan) }));
}
