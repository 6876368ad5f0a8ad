import { execFile, execFileSync } from "node:child_process";
import { existsSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Run } from "./results.js";

const tools = execFileSync("bash", ["test/tools/install.sh"], { encoding: "utf8" }).trim();
execFileSync(join(tools, "bin/pip"), [
  "install",
  "--quiet",
  "--disable-pip-version-check",
  "-r",
  "bench/python/requirements.txt",
]);

export const python = join(tools, "bin/python");

async function runPython(script: string, ...args: unknown[]) {
  return (await promisify(execFile)(python, [`bench/python/${script}`, ...args.map(String)])).stdout;
}

export interface Table {
  path: string;
  /** Its last version: the one that is measured. */
  version: number;
}

/** A table from tables.py. It is built once and kept beside the writers. */
export async function table(kind: string, size: number, feed = false): Promise<Table> {
  const path = join(tools, "../bench", `${kind}-${size}${feed ? "-feed" : ""}`);
  if (!existsSync(path)) {
    rmSync(`${path}.new`, { recursive: true, force: true });
    await runPython("tables.py", kind, `${path}.new`, size, ...(feed ? ["feed"] : []));
    renameSync(`${path}.new`, path);
  }
  const commits = readdirSync(join(path, "_delta_log")).filter((name) => /^\d+\.json$/.test(name));
  return { path, version: commits.length - 1 };
}

/** Runs a peer from peers.py. */
export async function peer(name: string, table: Table, url: string, runs: number, key = "id"): Promise<Run[]> {
  const lines = (await runPython("peers.py", name, table.path, table.version, url, runs, key)).split("\n");
  return lines.filter((line) => line.startsWith('{"seconds"')).map((line) => JSON.parse(line));
}
