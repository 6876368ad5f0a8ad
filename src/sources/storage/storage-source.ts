import { realpath } from "node:fs/promises";
import { AuditError, LossError } from "../../model/errors.js";
import { type History, isSameCommit, type KnownCommit } from "../../model/history.js";
import { retentionOf } from "../../model/interval.js";
import type { Start, TableSettings } from "../../model/settings.js";
import type {
  DiscoveredTable,
  SchemasAround,
  Source,
  StagedDiff,
  StagedSnapshot,
  TableDescription,
} from "../../model/source.js";
import type { Workspace } from "../../model/workspace.js";
import type { Engine } from "../../rows/engine.js";
import type { DataFile } from "./actions.js";
import { historyEntry } from "./commit-info.js";
import { DataFiles } from "./data-files.js";
import { DeltaLog } from "./delta-log.js";
import { discoverTables } from "./discover.js";
import { changesUntouchedFiles, type FileDiff, liveRows, matchByOf, touchedRows, wholeFiles } from "./file-diff.js";
import { readHistory } from "./history.js";
import { LogReplay, type Step, type TableShape } from "./log-replay.js";
import { orphanSteps } from "./orphan-commit.js";
import { ReplayCache } from "./replay-cache.js";
import { scan } from "./scan.js";
import type { OpenStore } from "./stores/store.js";
import { refusalOf, rowIdColumn, schemaOf } from "./table-metadata.js";

/** Commits share a diff until it has this many files or bytes. */
const RUN_FILES = 1000;
const RUN_BYTES = 32 * 2 ** 20;

/** Reads tables straight from storage: the log is replayed here, and DuckDB reads the files that a commit touched. */
export class StorageSource implements Source {
  private readonly replays = new ReplayCache();
  private readonly notUtf8 = new Set<string>();

  constructor(
    private readonly engine: Engine,
    private readonly openStore: OpenStore,
  ) {}

  discover(pattern: TableSettings, signal: AbortSignal): Promise<DiscoveredTable[]> {
    return discoverTables(pattern, this.openStore, signal);
  }

  async describe(table: TableSettings, signal: AbortSignal): Promise<TableDescription> {
    const log = await this.logOf(table, signal);
    const latest = [...(await log.listAll()).commits.keys()].at(-1) ?? 0;
    const { metadata, protocol } = await this.engine.withWorkspace(signal, (workspace) =>
      new LogReplay(false).latestShape(log, latest, workspace).catch((error: unknown) => {
        if (!(error instanceof LossError)) throw error;
        throw new AuditError(
          "corrupt",
          `${error.message} No Delta reader can open the table as it is: restore the missing file in _delta_log.`,
        );
      }),
    );
    return {
      source: "storage",
      tableId: metadata.id,
      storageLocation: await realpath(log.root).catch(() => log.root),
      schema: schemaOf(metadata),
      // A primary key is declared in the catalog, not in the log.
      primaryKey: [],
      ...retentionOf(metadata.configuration),
      refusal: refusalOf(protocol),
    };
  }

  async history(table: TableSettings, known: KnownCommit | null, start: Start, signal: AbortSignal): Promise<History> {
    return readHistory(await this.logOf(table, signal), known, start);
  }

  async diff(table: TableSettings, commits: KnownCommit[], workspace: Workspace): Promise<StagedDiff> {
    const [first] = commits;
    if (!first) throw new AuditError("internal", "A diff of no commit was asked for. Please report this.");
    const log = await this.logOf(table, workspace.signal);
    return this.whileSameTable(table, log, first, async () => {
      const steps = await this.replays.use(cacheKey(table, first), (replay) =>
        takeRun(replay, log, commits, workspace),
      );
      const [step] = steps;
      assertReadable(step.before);
      assertReadable(step.after);
      const [before, after] = [schemaOf(step.before.metadata), schemaOf(step.after.metadata)];
      const readsAll = step.before.metadata !== step.after.metadata && changesUntouchedFiles(step, before, after);
      const diffs = readsAll
        ? [await this.allRows(table, log, first, step, workspace)]
        : steps.map((s) => touchedRows(s, log.root));
      const [removed, added] = [diffs.flatMap((diff) => diff.removed), diffs.flatMap((diff) => diff.added)];
      const matchBy = matchByOf(step);
      const tracksRows = [step.before, step.after].every(({ metadata }) => rowIdColumn(metadata) !== null);
      const withRowIds = tracksRows && matchBy === "id";
      const files = new DataFiles(log, table.allowPaths, workspace, this.notUtf8);
      await files.fetch([...removed, ...added].map(({ file }) => file));
      return {
        commits: steps.length,
        removed: await scan(workspace, files, removed, { metadata: step.before.metadata, schema: before, withRowIds }),
        added: await scan(workspace, files, added, { metadata: step.after.metadata, schema: after, withRowIds }),
        matchBy,
        hasRowIds: withRowIds,
        method: readsAll ? "snapshots" : "files",
        ...this.checks(table, log, commits[steps.length - 1] ?? first, files),
      };
    });
  }

  async snapshot(table: TableSettings, commit: KnownCommit, workspace: Workspace): Promise<StagedSnapshot> {
    const log = await this.logOf(table, workspace.signal);
    return this.whileSameTable(table, log, commit, async () => {
      const { metadata, files: live } = await this.stateAt(table, log, commit, workspace);
      const files = new DataFiles(log, table.allowPaths, workspace, this.notUtf8);
      const options = { metadata, schema: schemaOf(metadata), withRowIds: false };
      const rows = await scan(workspace, files, wholeFiles(commit.version, live), options);
      return { rows, method: "files", ...this.checks(table, log, commit, files) };
    });
  }

  async schemas(table: TableSettings, commit: KnownCommit, workspace: Workspace): Promise<SchemasAround> {
    const log = await this.logOf(table, workspace.signal);
    return this.whileSameTable(table, log, commit, async () => {
      const own = (await log.commit(commit.version))?.metadata;
      const metadata = own ?? (await new LogReplay(false).stateAt(log, commit.version, workspace)).metadata;
      await this.assertSameTable(table, log, commit);
      return { before: null, after: schemaOf(metadata) };
    });
  }

  async countRows(table: TableSettings, commit: KnownCommit, workspace: Workspace): Promise<number> {
    const log = await this.logOf(table, workspace.signal);
    return this.whileSameTable(table, log, commit, async () => {
      const { files: live } = await this.stateAt(table, log, commit, workspace);
      const files = new DataFiles(log, table.allowPaths, workspace, this.notUtf8);
      await files.assertPresent(live);
      await files.fetch(live.filter(({ numRecords }) => numRecords === null));
      return (
        liveRows(live.map((file) => ({ ...file, numRecords: file.numRecords ?? files.localFile(file).footer.rows }))) ??
        0
      );
    });
  }

  async close(): Promise<void> {}

  private async logOf(table: TableSettings, signal: AbortSignal): Promise<DeltaLog> {
    return new DeltaLog(await this.openStore(table, signal), signal);
  }

  private async stateAt(
    table: TableSettings,
    log: DeltaLog,
    commit: KnownCommit,
    workspace: Workspace,
  ): Promise<TableShape & { files: DataFile[] }> {
    const state = await this.replays.use(cacheKey(table, commit), (r) => r.stateAt(log, commit.version, workspace));
    assertReadable(state);
    return state;
  }

  private async allRows(
    table: TableSettings,
    log: DeltaLog,
    commit: KnownCommit,
    step: Step,
    workspace: Workspace,
  ): Promise<FileDiff> {
    const before = await this.stateAt(table, log, { ...commit, version: step.version - 1 }, workspace);
    const after = await this.stateAt(table, log, commit, workspace);
    return { removed: wholeFiles(step.version, before.files), added: wholeFiles(step.version, after.files) };
  }

  private checks(
    table: TableSettings,
    log: DeltaLog,
    commit: KnownCommit,
    files: DataFiles,
  ): Pick<StagedSnapshot, "confirm" | "diagnose"> {
    return {
      confirm: () => this.assertSameTable(table, log, commit),
      diagnose: () => this.whileSameTable(table, log, commit, () => files.diagnose()),
    };
  }

  /** A missing file is a loss only if the log beside it is there, and is still this table's. */
  private async whileSameTable<T>(
    table: TableSettings,
    log: DeltaLog,
    commit: KnownCommit,
    work: () => Promise<T>,
  ): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof LossError) await this.assertSameTable(table, log, commit);
      if (error instanceof AuditError && error.kind !== "loss") this.replays.forget(cacheKey(table, commit));
      throw error;
    }
  }

  private async assertSameTable(table: TableSettings, log: DeltaLog, known: KnownCommit): Promise<void> {
    const commit = await log.commit(known.version);
    if (commit && isSameCommit(known, historyEntry(known.version, commit, undefined))) return;
    // The log may have been cleaned up to here; then later versions are still in it.
    if (!commit && [...(await log.listAll()).commits.keys()].some((version) => version > known.version)) return;
    this.replays.forget(cacheKey(table, known));
    throw new LossError("dropped", "The table was dropped and created again before this version was read.");
  }
}

function cacheKey({ name, location }: TableSettings, { generation }: KnownCommit): string {
  return JSON.stringify([name, location, generation]);
}

function assertReadable({ protocol }: TableShape): void {
  const refusal = refusalOf(protocol);
  if (refusal) throw new AuditError("unsupported", refusal);
}

async function* stepsOf(
  replay: LogReplay,
  log: DeltaLog,
  first: number,
  last: number,
  workspace: Workspace,
): AsyncGenerator<Step> {
  let next = first;
  try {
    for await (const step of replay.stepsTo(log, first, last, workspace)) {
      next++;
      yield step;
    }
  } catch (error) {
    const orphans = error instanceof LossError ? await orphanSteps(log, next, last, workspace) : [];
    if (orphans.length === 0) throw error;
    yield* orphans;
  }
}

/** The first commit's step, and those after it that are small and leave the table's shape alone. */
async function takeRun(
  replay: LogReplay,
  log: DeltaLog,
  commits: KnownCommit[],
  workspace: Workspace,
): Promise<[Step, ...Step[]]> {
  const first = commits[0]?.version ?? 0;
  const steps: Step[] = [];
  let [files, bytes] = [0, 0];
  for await (const step of stepsOf(replay, log, first, first + commits.length - 1, workspace)) {
    const fingerprint = commits[steps.length]?.fingerprint;
    if (fingerprint?.startsWith("storage:") && fingerprint !== step.fingerprint) {
      throw new LossError("dropped", "The table was dropped and created again before this version was read.");
    }
    const changesShape = step.before.metadata !== step.after.metadata || step.before.protocol !== step.after.protocol;
    for (const file of [...step.removed, ...step.added]) [files, bytes] = [files + 1, bytes + file.size];
    if (steps.length > 0 && (changesShape || files > RUN_FILES || bytes > RUN_BYTES)) break;
    steps.push(step);
    if (changesShape) break;
  }
  return steps as [Step, ...Step[]];
}
