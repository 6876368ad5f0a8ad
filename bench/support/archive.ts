import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Database } from "../../src/archive/database/database.js";
import { openDatabase } from "../../src/archive/database/open.js";
import { migrate } from "../../src/archive/database/migrate.js";
import { BIN, cleanEnv } from "../../test/support/cli.js";
import { type Found, type Run, timed } from "./results.js";

/** What every scenario is given: the one Postgres server, and how often to run each contender. */
export interface Bench {
  serverUrl: string;
  runs: number;
}

export interface Archive {
  url: string;
  database: Database;
  folder: string;
}

const PRINT_PEAK = `data:text/javascript,process.on("exit",()=>process.getBuiltinModule("fs").writeSync(2,"peak "+process.resourceUsage().maxRSS))`;

let databases = 0;

/** A new archive that is dropped afterwards. One for another build is left for that to migrate. */
export async function withArchive<T>({ serverUrl }: Bench, work: (archive: Archive) => Promise<T>, bin = BIN) {
  const open = (url: string) => openDatabase({ url, dataDir: "", create: false });
  const name = `bench_${process.pid}_${databases++}`;
  const url = Object.assign(new URL(serverUrl), { pathname: name }).href;
  const folder = mkdtempSync(join(tmpdir(), "delta-audit-bench-"));
  const server = await open(serverUrl);
  await server.query(`CREATE DATABASE ${name}`);
  const database = await open(url);
  try {
    await (bin === BIN ? migrate(database) : commandProcess({ url }, ["migrate"], bin));
    await server.query("CHECKPOINT");
    return await work({ url, database, folder });
  } finally {
    await database.close();
    await server.query(`DROP DATABASE ${name} WITH (FORCE)`);
    await server.close();
    rmSync(folder, { recursive: true });
  }
}

/** A whole `delta-audit` process. `bin` may be that of another build. */
export async function commandProcess(
  { url }: Pick<Archive, "url">,
  args: string[],
  bin = BIN,
): Promise<Run & { stdout: string }> {
  let output = { stdout: "", stderr: "" };
  const options = { env: cleanEnv({ DATABASE_URL: url }), maxBuffer: 2 ** 28 };
  const seconds = await timed(async () => {
    output = await promisify(execFile)(process.execPath, ["--import", PRINT_PEAK, bin, ...args], options);
  });
  return { seconds, stdout: output.stdout, peakBytes: Number(/peak (\d+)/.exec(output.stderr)![1]) * 1024 };
}

/** The whole `delta-audit sync` process, for one config entry. `rest` is the rest of the config. */
export function syncProcess(archive: Archive, entry: object, rest: object = {}, bin = BIN): Promise<Run> {
  const config = join(archive.folder, "config.json");
  writeFileSync(config, JSON.stringify({ tables: [{ name: "t", key: ["id"], snapshot: "never", ...entry }], ...rest }));
  return commandProcess(archive, ["sync", "--config", config], bin);
}

export async function foundIn({ database }: Archive, name = "t"): Promise<Found> {
  const side = (row: string) =>
    `json_build_array(count(${row}), coalesce(sum((${row} -> 'id')::bigint), 0), coalesce(sum((${row} -> 'quantity')::bigint), 0))`;
  const sql = `SELECT ${side("before")} AS removed, ${side("after")} AS added FROM audit.changes WHERE table_name = $1`;
  return database.transaction(async (transaction) => (await transaction.query<Found>(sql, [name]))[0]!);
}

/** Everything that the archive's changes take on disk: rows, TOAST and indexes. */
export async function changeBytes({ database }: Pick<Archive, "database">, table = "archive.blocks") {
  const sql = `SELECT coalesce(sum(pg_total_relation_size(relid)), 0)::bigint AS bytes FROM pg_partition_tree('${table}')`;
  return (await database.query<{ bytes: number }>(sql))[0]!.bytes;
}
