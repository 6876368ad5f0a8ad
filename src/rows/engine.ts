import { mkdir, rm } from "node:fs/promises";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import type { DuckDBConnection, DuckDBInstance } from "@duckdb/node-api";
import type { Workspace } from "../model/workspace.js";
import { fromDuckDb } from "./duckdb-errors.js";
import { SpillFolder } from "./spill-folder.js";

export interface EngineOptions {
  spillRoot?: string;
  /** For each piece of work; what does not fit is spilled to disk. */
  memoryLimitBytes?: number;
}

type Parameters = (string | number | bigint)[];

const MIB = 2 ** 20;
const DEFAULT_MEMORY_LIMIT = 512 * MIB;
/** A row group is read whole: compressed, decompressed, and once more for each side of an update. */
const COPIES_OF_A_BLOCK = 5;
const VECTOR_ROWS = 2048;
const SLICE_BYTES = 8 * MIB;
const THREADS = 4;

/** DuckDB and its spill folder. Nothing is loaded until the first piece of work asks for it. */
export class Engine {
  private spill: Promise<SpillFolder> | null = null;
  private readonly idle: Database[] = [];
  private opened = 0;

  constructor(private readonly options: EngineOptions = {}) {}

  /** Each piece of work has a DuckDB to itself, so that one table's huge commit can't fail another's. */
  async withWorkspace<T>(signal: AbortSignal, work: (workspace: DuckWorkspace) => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    const folder = join(await this.spillPath(), `work-${this.opened++}`);
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const workspace = new DuckWorkspace(folder, signal, () => this.database());
    let succeeded = false;
    try {
      const result = await work(workspace);
      succeeded = true;
      return result;
    } finally {
      const database = await workspace.close();
      if (database && succeeded && !workspace.changedSettings) this.idle.push(database);
      else database?.instance.closeSync();
      await rm(folder, { recursive: true, force: true });
    }
  }

  async close(): Promise<void> {
    for (const { instance } of this.idle.splice(0)) instance.closeSync();
    await (await this.spill?.catch(() => null))?.remove();
    this.spill = null;
  }

  private async spillPath(): Promise<string> {
    this.spill ??= SpillFolder.create(this.options.spillRoot ?? tmpdir());
    try {
      return (await this.spill).path;
    } catch (error) {
      this.spill = null;
      throw error;
    }
  }

  private async database(): Promise<Database> {
    const reused = this.idle.pop();
    if (reused) return reused;
    const { DuckDBInstance } = await import("@duckdb/node-api");
    const memoryLimit = this.options.memoryLimitBytes ?? DEFAULT_MEMORY_LIMIT;
    const instance = await DuckDBInstance.create(":memory:", {
      memory_limit: `${memoryLimit}B`,
      threads: String(Math.max(1, Math.min(THREADS, availableParallelism(), Math.floor(memoryLimit / (256 * MIB))))),
      temp_directory: join(await this.spillPath(), `duckdb-${this.opened++}`),
      preserve_insertion_order: "false",
      autoinstall_known_extensions: "false",
      autoload_known_extensions: "false",
      // Local copies reuse their names, and a table that is created again may too.
      enable_external_file_cache: "false",
    });
    return { instance, memoryLimit, hasVariantFunctions: false };
  }
}

interface Database {
  instance: DuckDBInstance;
  memoryLimit: number;
  hasVariantFunctions: boolean;
}

export class DuckWorkspace implements Workspace {
  /** Above 1 where rows are so wide that DuckDB's usual 2,048 at a time would take too much memory. */
  slices = 1;
  changedSettings = false;
  private session: Promise<{ database: Database; connection: DuckDBConnection }> | null = null;
  private largestBlock = 0;

  constructor(
    readonly folder: string,
    readonly signal: AbortSignal,
    private readonly openDatabase: () => Promise<Database>,
  ) {}

  async run(sql: string, parameters?: Parameters): Promise<void> {
    await this.execute(sql, (connection) => connection.run(sql, parameters));
  }

  async query<Row>(sql: string, parameters?: Parameters): Promise<Row[]> {
    const result = await this.execute(sql, (connection) => connection.runAndReadAll(sql, parameters));
    return result.getRowObjectsJS() as Row[];
  }

  async expectBlocksOf(bytes: number, rows: number): Promise<void> {
    const bytesAtATime = bytes * Math.min(1, VECTOR_ROWS / rows);
    this.slices = Math.max(this.slices, Math.min(VECTOR_ROWS, Math.floor(bytesAtATime / SLICE_BYTES) || 1));
    if (this.slices === 1 || bytes <= this.largestBlock) return;
    this.largestBlock = bytes;
    this.changedSettings = true;
    const { database } = await this.connect();
    // Caching operators would put the slices together again.
    await this.run(
      `SET threads = 1; SET enable_caching_operators = false; SET memory_limit = '${database.memoryLimit + COPIES_OF_A_BLOCK * bytes}B'`,
    );
  }

  /** The rows of `query`, few enough at a time that encoding them takes little memory. */
  sliced(query: string): string {
    if (this.slices === 1) return query;
    // A join that is no equality passes on each vector once for each slice, with only the rows that match.
    return `SELECT rows.* EXCLUDE (place) FROM (SELECT *, row_number() OVER () AS place FROM (${query})) rows
      JOIN range(${this.slices}) slices(slice) ON place % ${this.slices} - slice = 0`;
  }

  async close(): Promise<Database | null> {
    const session = await this.session?.catch(() => null);
    session?.connection.closeSync();
    return session?.database ?? null;
  }

  private connect(): Promise<{ database: Database; connection: DuckDBConnection }> {
    return (this.session ??= this.openDatabase().then(async (database) => {
      const connection = await database.instance.connect();
      await connection.run("SET TimeZone = 'UTC'");
      return { database, connection };
    }));
  }

  private async execute<T>(sql: string, statement: (connection: DuckDBConnection) => Promise<T>): Promise<T> {
    const { database, connection } = await this.connect();
    if (!database.hasVariantFunctions && sql.includes("variant_")) {
      (await import("./variant-functions.js")).registerVariantFunctions(connection);
      database.hasVariantFunctions = true;
    }
    this.signal.throwIfAborted();
    const interrupt = (): void => connection.interrupt();
    this.signal.addEventListener("abort", interrupt);
    try {
      return await statement(connection);
    } catch (error) {
      this.signal.throwIfAborted();
      throw fromDuckDb(error);
    } finally {
      this.signal.removeEventListener("abort", interrupt);
    }
  }
}
