import { pMapIterable } from "p-map";
import { AuditError, LossError } from "../../model/errors.js";
import { isMaintenance } from "../../model/history.js";
import type { Workspace } from "../../model/workspace.js";
import { type Actions, type Commit, type DataFile, type Metadata, overwrites, type Protocol } from "./actions.js";
import { readCheckpoint } from "./checkpoint.js";
import { assertWhole } from "./cut-commit.js";
import type { Checkpoint, DeltaLog } from "./delta-log.js";
import { assertUnambiguous, fileId, LiveFiles } from "./live-files.js";
import { inForce } from "./table-metadata.js";

export interface TableShape {
  metadata: Metadata;
  protocol: Protocol;
}

/** What one commit did to the set of live files. An action that changed nothing, such as a repeated add, is not here. */
export interface Step {
  version: number;
  fingerprint: string;
  /** For version 0, the same as `after`. */
  before: TableShape;
  after: TableShape;
  removed: DataFile[];
  added: DataFile[];
  /** Its removes of files that the table did not hold: either repeated ones, or a sign that the replay is wrong. */
  strays: DataFile[];
  /** It says something of a file that a checkpoint, which no commits have borne out, says otherwise. */
  contradictsCheckpoint: boolean;
  /** The table's rows on either side, by its files' statistics. */
  rowsBefore: number | null;
  rowsAfter: number | null;
  /** It is OPTIMIZE or the like, and every file action says that it changes no data. */
  onlyRearranges: boolean;
  operation: { name: string | null; overwrites: boolean };
}

/**
 * A checkpoint is a summary of the commits before it, and can be wrong. `quickly` starts from the newest one.
 * `by commits` uses one only to pass commits that are gone or damaged.
 */
export type Route = "quickly" | "by commits";

/** Going further than this, it is worth a listing to look for a checkpoint. */
const NEAR = 100;
/** Up to here, reading a log from its start costs about what a checkpoint does, and trusts none. */
const YOUNG = 40;
const REMEMBERED_FILES = 20_000;

/**
 * One table's live files at one version. It moves forward commit by commit, so that a backlog costs one pass over the
 * log, and it remembers its last steps for captures that run out of order. One caller at a time.
 */
export class LogReplay {
  private version = -1;
  private shape: Partial<TableShape> = {};
  private files = new LiveFiles();
  /** The route by which a checkpoint was last loaded, if one was. */
  private checkpointRoute: Route | null = null;
  private readonly steps = new Map<number, Step>();
  private rememberedFiles = 0;

  constructor(private readonly withFiles: boolean) {}

  get size(): number {
    return this.files.size + this.rememberedFiles;
  }

  get restsOnCheckpoint(): boolean {
    return this.checkpointRoute !== null;
  }

  async stateAt(
    log: DeltaLog,
    version: number,
    route: Route,
    workspace: Workspace,
  ): Promise<TableShape & { files: DataFile[] }> {
    await this.moveTo(log, version, route, workspace);
    return { ...this.currentShape(), files: this.files.all() };
  }

  /** To be called after the `numRecords` of its files have been corrected. */
  addUpAgain(): void {
    this.files.addUpAgain();
    this.forgetSteps();
  }

  /** The shape at `latest`, or just before a corrupt commit, so that the versions up to there can still be archived. */
  async latestShape(log: DeltaLog, latest: number, workspace: Workspace): Promise<TableShape> {
    await this.moveTo(log, latest, "quickly", workspace).catch((error: unknown) => {
      if (!this.shape.metadata) throw error;
      nullIfCorrupt(error);
    });
    return this.currentShape();
  }

  /** The steps to each version from `first` to `last`, read ahead of the caller, who may stop early. */
  async *stepsTo(log: DeltaLog, first: number, last: number, route: Route, workspace: Workspace): AsyncGenerator<Step> {
    if (route === "by commits") this.forgetSteps();
    for (let step; first <= last && (step = this.steps.get(first)); first++) yield step;
    if (first > last) return;
    await this.moveTo(log, first - 1, route, workspace);
    for await (const commit of commitsOf(log, first, last)) {
      yield this.remember(this.step(log, commit ?? (await expired(log, this.version + 1))));
    }
  }

  private async moveTo(log: DeltaLog, version: number, route: Route, workspace: Workspace): Promise<void> {
    if (version < this.version || (route === "by commits" && this.checkpointRoute === "quickly")) this.reset();
    const advance = (): Promise<boolean | null> => this.advance(log, version).catch(nullIfCorrupt);
    const isNear = version - this.version <= (this.version < 0 ? YOUNG : NEAR);
    if ((route === "by commits" || isNear) && (await advance())) return;

    const { commits, checkpoints } = await log.listAll();
    let unbrokenFrom = version + 1;
    while (commits.has(unbrokenFrom - 1)) unbrokenFrom--;
    const usable = checkpoints.filter((at) => at.version <= version && at.version >= unbrokenFrom - 1);
    let damage: AuditError | undefined;
    for (const checkpoint of route === "quickly" ? usable : usable.reverse()) {
      if (checkpoint.version <= this.version) continue;
      try {
        await this.load(log, checkpoint, route, workspace);
      } catch (error) {
        // Another checkpoint, or the commits themselves, may still do.
        nullIfCorrupt(error);
        damage ??= error as AuditError;
        continue;
      }
      if (await advance()) return;
    }
    if (await this.advance(log, version)) return;
    if (damage) throw damage;
    await expired(log, this.version + 1);
  }

  private async load(log: DeltaLog, checkpoint: Checkpoint, route: Route, workspace: Workspace): Promise<void> {
    const actions = await readCheckpoint(log, checkpoint, workspace, this.withFiles);
    this.reset();
    this.apply(log, actions);
    this.version = checkpoint.version;
    this.checkpointRoute = route;
  }

  /** False where a commit on the way is missing. */
  private async advance(log: DeltaLog, version: number): Promise<boolean> {
    for await (const commit of commitsOf(log, this.version + 1, version)) {
      if (!commit) return false;
      this.applyCommit(log, commit);
    }
    return true;
  }

  private step(log: DeltaLog, commit: Commit): Step {
    assertUnambiguous(log.root, this.version + 1, commit.files);
    const before = this.version < 0 ? null : this.currentShape();
    const rowsBefore = this.files.rows;
    const touched = this.applyCommit(log, commit);
    const step: Step = {
      ...plainStep(this.version, commit, this.currentShape()),
      ...(before && { before }),
      rowsBefore,
      rowsAfter: this.files.rows,
    };
    for (const [id, was] of touched) {
      const is = this.files.get(id);
      if (was && is) step.contradictsCheckpoint = true;
      if (was && is && samePartition(was, is)) continue;
      if (was) step.removed.push(was);
      if (is) step.added.push(is);
    }
    for (const { kind, file } of commit.files) {
      if (kind === "add") continue;
      const was = touched.get(fileId(log.root, file));
      if (!was) step.strays.push(file);
      else if (!samePartition(was, file) || (file.size || was.size) !== was.size) step.contradictsCheckpoint = true;
    }
    step.contradictsCheckpoint &&= this.checkpointRoute === "quickly";
    return step;
  }

  private applyCommit(log: DeltaLog, commit: Commit): Map<string, DataFile | undefined> {
    if (this.withFiles) {
      assertWhole(this.version + 1, commit, {
        fileRemovedBy: (remove) => this.files.get(fileId(log.root, remove)) ?? remove,
        files: () => this.files.all(),
      });
    }
    this.version++;
    return this.apply(log, commit);
  }

  /** Returns what each touched file was before. */
  private apply(log: DeltaLog, { files, metadata, protocol }: Actions): Map<string, DataFile | undefined> {
    this.shape = { metadata: metadata ?? this.shape.metadata, protocol: protocol ?? this.shape.protocol };
    return this.files.apply(log.root, this.withFiles ? files : []);
  }

  private forgetSteps(): void {
    this.steps.clear();
    this.rememberedFiles = 0;
  }

  private remember(step: Step): Step {
    const weight = ({ added, removed }: Step): number => 20 + added.length + removed.length;
    if (!this.steps.has(step.version)) this.rememberedFiles += weight(step);
    this.steps.set(step.version, step);
    for (const [version, old] of this.steps) {
      if (this.rememberedFiles <= REMEMBERED_FILES) break;
      this.steps.delete(version);
      this.rememberedFiles -= weight(old);
    }
    return step;
  }

  private currentShape(): TableShape {
    const { metadata, protocol } = this.shape;
    if (metadata && protocol) return { metadata: inForce(metadata, protocol), protocol };
    throw new AuditError(
      "corrupt",
      `The log has no ${metadata ? "protocol" : "metadata"} by version ${this.version}. Restore _delta_log from a backup.`,
    );
  }

  private reset(): void {
    this.version = -1;
    this.shape = {};
    this.files = new LiveFiles();
    this.checkpointRoute = null;
  }
}

/** A commit's step as far as the commit alone tells it, with no files yet. */
export function plainStep(version: number, { fingerprint, claims, files }: Commit, shape: TableShape): Step {
  return {
    version,
    fingerprint,
    before: shape,
    after: shape,
    removed: [],
    added: [],
    strays: [],
    contradictsCheckpoint: false,
    rowsBefore: null,
    rowsAfter: null,
    onlyRearranges: isMaintenance(claims) && files.every(({ dataChange }) => !dataChange),
    operation: { name: claims.operation, overwrites: overwrites(claims) },
  };
}

export function samePartition(a: DataFile, b: DataFile): boolean {
  const names = Object.keys({ ...a.partitionValues, ...b.partitionValues });
  return names.every((name) => (a.partitionValues[name] || null) === (b.partitionValues[name] || null));
}

export async function* commitsOf(log: DeltaLog, first: number, last: number): AsyncGenerator<Commit | null> {
  function* versions(): Generator<number> {
    for (let version = first; version <= last; version++) yield version;
  }
  // A failure waits its turn, so that every commit before it is seen.
  const read = async (version: number): Promise<PromiseSettledResult<Commit | null>> =>
    (await Promise.allSettled([log.commit(version)]))[0];
  for await (const result of pMapIterable(versions(), read, { concurrency: 16 })) {
    if (result.status === "rejected") throw result.reason;
    yield result.value;
  }
}

function nullIfCorrupt(error: unknown): null {
  if (error instanceof AuditError && error.kind === "corrupt") return null;
  throw error;
}

async function expired(log: DeltaLog, missing: number): Promise<never> {
  const { commits } = await log.listAll();
  if (commits.has(missing) || [...commits.keys()].every((version) => version < missing)) {
    throw new AuditError(
      "waiting",
      `Version ${missing} came or went while the log was read. This will be tried again.`,
    );
  }
  throw new LossError(
    "log_expired",
    `The log no longer holds version ${missing}, nor a checkpoint that stands for it.`,
  );
}
