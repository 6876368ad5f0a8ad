// npx tsx bench/history.ts [MILLIONS]: the time of one row's history at 1M archived changes, at 10M, and after
// 5,000 scattered updates.
// The changes are generated inside Postgres, in the archive's own tables, with no ledger entries.
import { ok } from "node:assert";
import { availableParallelism, cpus, loadavg } from "node:os";
import { openDatabase } from "../src/archive/database/open.js";
import { migrate } from "../src/archive/database/migrate.js";
import { startPostgres } from "../test/support/servers.js";
import { insertBlocks } from "./support/blocks.js";

const MILLIONS = Number(process.argv[2] ?? 10);
const CHANGES_PER_COMMIT = 1000;
const CHANGES_PER_ROW = 10;
const ROWS_PER_MILLION = 1e6 / CHANGES_PER_ROW;
const [WARM_UPS, LOOK_UPS] = [200, 2000];
const COLUMNS = { id: "long", name: "string", city: "string", quantity: "integer", price: "decimal(9,2)" };

const postgres = await startPostgres({ settings: { shared_buffers: "1GB", max_wal_size: "8GB", fsync: "off" } });
const database = await openDatabase({ url: postgres.url, dataDir: "", create: false, connections: 1 });

const SCATTERED = { commits: 5000, changes: 100 };

/** `changes` is a query of the commits' changes, whose versions are their batches' ids. */
async function addCommits(first: number, commits: number, rows: number, changes: string) {
  const versions = `generate_series(${first}, ${first + commits - 1}) v`;
  await database.transaction((transaction) =>
    transaction.script(`
      INSERT INTO archive.commits (id, version, table_id, generation, committed_at, user_name, operation, status, settled_at)
      SELECT v, v, 1, 1, now(), 'user' || v % 7, 'MERGE', 'captured', now() FROM ${versions};
      ${insertBlocks(1, `SELECT v AS batch_id, seq, made.* FROM ${versions}, generate_series(1, ${rows}) seq, LATERAL (${changes}) made(id, quantity, is_update)`)};
      INSERT INTO archive.batches (id, commit_id, rows, seq_offset, before_schema, after_schema, period, is_baseline,
        is_complete, method, key_columns)
      SELECT v, v, ${rows}, 0, 1, 1, (SELECT archive.open_partition(1)), false, true, 'files', '{id}' FROM ${versions}`),
  );
}

/** Each million inserts 100,000 new rows, and then updates each of them nine times, 100 commits apart. */
function addMillion(million: number) {
  const commits = 1e6 / CHANGES_PER_COMMIT;
  const n = `(v * ${CHANGES_PER_COMMIT} + seq - 1)`;
  const round = `${n} % 1000000 / ${ROWS_PER_MILLION}`;
  const changes = `SELECT ${million * ROWS_PER_MILLION} + ${n} % ${ROWS_PER_MILLION}, ${round}, ${round} > 0`;
  return addCommits(million * commits, commits, CHANGES_PER_COMMIT, changes);
}

/** Each commit's keys lie all over the table. */
function addScattered() {
  const changes = `SELECT (v * ${SCATTERED.changes} + seq)::bigint * 7919 % ${MILLIONS * ROWS_PER_MILLION}, v, true`;
  return addCommits((MILLIONS * 1e6) / CHANGES_PER_COMMIT, SCATTERED.commits, SCATTERED.changes, changes);
}

async function measure(millions: number, what = "") {
  await database.transaction((transaction) => transaction.script("ANALYZE"));
  const times: number[] = [];
  for (let turn = 0; turn < WARM_UPS + LOOK_UPS; turn++) {
    // A prime stride spreads the keys over the whole archive, and repeats none.
    const key = JSON.stringify({ id: (turn * 104_729) % (millions * ROWS_PER_MILLION) });
    const started = performance.now();
    const changes = await database.query("SELECT * FROM audit.row_history('t', $1::text::jsonb)", [key]);
    if (turn >= WARM_UPS) times.push(performance.now() - started);
    ok(what ? changes.length >= CHANGES_PER_ROW : changes.length === CHANGES_PER_ROW);
  }
  times.sort((a, b) => a - b);
  const [p50, p95] = [times[LOOK_UPS * 0.5]!, times[LOOK_UPS * 0.95]!];
  console.log(
    `${millions}M changes${what}: p50 ${p50.toFixed(2)} ms, p95 ${p95.toFixed(2)} ms (load ${loadavg()[0]?.toFixed(1)})`,
  );
  return p95;
}

try {
  console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}`);
  await migrate(database);
  const schema = { type: "struct", fields: Object.entries(COLUMNS).map(([name, type]) => ({ name, type })) };
  await database.transaction((transaction) =>
    transaction.script(`
      INSERT INTO archive.tables (name, location, source, settings, description, key_columns)
      VALUES ('t', 'generated', 'storage', '{}', '{}', '{id}');
      INSERT INTO archive.generations VALUES (1, 1, 0, 0);
      SELECT archive.schema_id('${JSON.stringify(schema)}'), archive.open_partition(1)`),
  );
  await addMillion(0);
  const small = await measure(1);
  for (let million = 1; million < MILLIONS; million++) await addMillion(million);
  const large = await measure(MILLIONS);
  await addScattered();
  const scattered = await measure(MILLIONS, " and 5,000 scattered updates");
  const isMet = Math.max(large, scattered) <= 10 && large <= 2 * small;
  console.log(
    `p95 is ${(large / small).toFixed(2)} times that at 1M. Target (10 ms, and 2 times): ${isMet ? "met" : "MISSED"}`,
  );
  process.exitCode = isMet ? 0 : 1;
} finally {
  await database.close();
  await postgres.remove();
}
