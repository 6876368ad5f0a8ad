import { pMapIterable } from "p-map";
import { AuditError, LossError } from "../../model/errors.js";
import type { Workspace } from "../../model/workspace.js";
import type { Actions, Commit, DataFile, Metadata, Protocol } from "./actions.js";
import { readCheckpoint } from "./checkpoint.js";
import { operationOf } from "./commit-info.js";
import type { DeltaLog } from "./delta-log.js";
import { resolveLogPath } from "./locations.js";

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
  /** Every file action says that it changes no data. */
  onlyRearranges: boolean;
  operation: { name: string | null; overwrites: boolean };
}

/** Going further than this, it is worth a listing to look for a checkpoint. */
const NEAR = 100;
const REMEMBERED_FILES = 20_000;

/**
 * One table's live files at one version. It moves forward commit by commit, so that a backlog costs one pass over the
 * log, and it remembers its last steps for captures that run out of order. One caller at a time.
 */
export class LogReplay {
  private version = -1;
  private shape: Partial<TableShape> = {};
  private files = new Map<string, DataFile>();
  private readonly steps = new Map<number, Step>();
  private rememberedFiles = 0;

  constructor(private readonly withFiles: boolean) {}

  get size(): number {
    return this.files.size + this.rememberedFiles;
  }

  async stateAt(log: DeltaLog, version: number, workspace: Workspace): Promise<TableShape & { files: DataFile[] }> {
    await this.moveTo(log, version, workspace);
    return { ...this.currentShape(), files: [...this.files.values()] };
  }

  /** The shape at `latest`, or just before a corrupt commit, so that the versions up to there can still be archived. */
  async latestShape(log: DeltaLog, latest: number, workspace: Workspace): Promise<TableShape> {
    await this.moveTo(log, latest, workspace).catch((error: unknown) => {
      if (!this.shape.metadata) throw error;
      nullIfCorrupt(error);
    });
    return this.currentShape();
  }

  /** The steps to each version from `first` to `last`, read ahead of the caller, who may stop early. */
  async *stepsTo(log: DeltaLog, first: number, last: number, workspace: Workspace): AsyncGenerator<Step> {
    for (let step; first <= last && (step = this.steps.get(first)); first++) yield step;
    if (first > last) return;
    await this.moveTo(log, first - 1, workspace);
    for await (const commit of commitsOf(log, first, last)) {
      yield this.remember(this.step(log, commit ?? (await expired(log, this.version + 1))));
    }
  }

  private async moveTo(log: DeltaLog, version: number, workspace: Workspace): Promise<void> {
    if (version < this.version) this.reset();
    const isNear = (this.version >= 0 || version < 0) && version - this.version <= NEAR;
    if (isNear && (await this.advance(log, version).catch(nullIfCorrupt))) return;

    const { commits, checkpoints } = await log.listAll();
    let unbrokenFrom = version + 1;
    while (commits.has(unbrokenFrom - 1)) unbrokenFrom--;
    let damage: AuditError | undefined;
    for (const checkpoint of checkpoints) {
      if (checkpoint.version > version || checkpoint.version <= this.version) continue;
      if (checkpoint.version < unbrokenFrom - 1) break;
      try {
        const actions = await readCheckpoint(log, checkpoint, workspace, this.withFiles);
        this.reset();
        this.apply(log, actions);
        this.version = checkpoint.version;
        break;
      } catch (error) {
        // An earlier checkpoint, or the commits themselves, may still do.
        nullIfCorrupt(error);
        damage ??= error as AuditError;
      }
    }
    if (await this.advance(log, version)) return;
    if (damage) throw damage;
    await expired(log, this.version + 1);
  }

  /** False where a commit on the way is missing. */
  private async advance(log: DeltaLog, version: number): Promise<boolean> {
    for await (const commit of commitsOf(log, this.version + 1, version)) {
      if (!commit) return false;
      this.apply(log, commit);
      this.version++;
    }
    return true;
  }

  private step(log: DeltaLog, commit: Commit): Step {
    const before = this.version < 0 ? null : this.currentShape();
    const touched = this.apply(log, commit);
    this.version++;
    const step: Step = {
      version: this.version,
      fingerprint: commit.fingerprint,
      before: before ?? this.currentShape(),
      after: this.currentShape(),
      removed: [],
      added: [],
      onlyRearranges: commit.files.every(({ dataChange }) => !dataChange),
      operation: commit.metadata ? operationOf(commit) : { name: null, overwrites: false },
    };
    for (const [id, was] of touched) {
      const is = this.files.get(id);
      if (was && is && samePartition(was, is)) continue;
      if (was) step.removed.push(was);
      if (is) step.added.push(is);
    }
    return step;
  }

  /** Returns what each touched file was before. The protocol identifies a file by its path and its deletion vector. */
  private apply(log: DeltaLog, { files, metadata, protocol }: Actions): Map<string, DataFile | undefined> {
    this.shape = { metadata: metadata ?? this.shape.metadata, protocol: protocol ?? this.shape.protocol };
    const touched = new Map<string, DataFile | undefined>();
    for (const { kind, file } of this.withFiles ? files : []) {
      const vector = file.deletionVector;
      const location = resolveLogPath(log.root, file.path);
      const id = vector ? `${location}\0${vector.storageType}${vector.pathOrInlineDv}@${vector.offset}` : location;
      if (!touched.has(id)) touched.set(id, this.files.get(id));
      if (kind === "add") this.files.set(id, file);
      else this.files.delete(id);
    }
    return touched;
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
    if (metadata && protocol) return { metadata, protocol };
    throw new AuditError(
      "corrupt",
      `The log has no ${metadata ? "protocol" : "metadata"} by version ${this.version}. Restore _delta_log from a backup.`,
    );
  }

  private reset(): void {
    this.version = -1;
    this.shape = {};
    this.files = new Map();
  }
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
