import {
  declineBaseline,
  newBatchId,
  type OwedBaseline,
  owedBaseline,
  recordBaselineFailure,
  settleBaselines,
} from "../archive/recording/baselines.js";
import { openPartition, storeBaseline } from "../archive/recording/captures.js";
import { commitAt, lastCommit, type StoredCommit } from "../archive/recording/commits.js";
import type { ArchivedTable } from "../archive/recording/tables.js";
import { AuditError, toAuditError, UncapturableError } from "../model/errors.js";
import { wantsBaselines } from "../model/settings.js";
import { encodeSnapshot } from "../rows/changes.js";
import { type CaptureContext, withTimeout } from "./context.js";
import { takeReplayedBaselines } from "./replayed-baselines.js";
import { decideRetry } from "./retry-policy.js";
import { encodeStaged, withStaging } from "./staging.js";
import { TableRules } from "./table-rules.js";

export interface BaselineOutcome {
  taken: { version: number; rows: number }[];
  /** A `LossError` means that no version can be read whole yet. */
  error: AuditError | null;
}

interface Readable {
  commit: StoredCommit;
  rows: number;
}

/** Takes each baseline that is owed, at the first version that can still be read whole. */
export async function takeBaselines(
  context: CaptureContext,
  table: ArchivedTable,
  onlyDue: boolean,
  signal: AbortSignal,
): Promise<BaselineOutcome> {
  const outcome: BaselineOutcome = { taken: [], error: null };
  try {
    while (wantsBaselines(table.settings)) {
      const owed = await owedBaseline(context.database, table, onlyDue);
      if (!owed) break;
      const taken = await withTimeout(signal, table.settings.captureTimeoutSeconds, (timed) =>
        settle(context, table, owed, timed),
      );
      if (taken) outcome.taken.push(taken);
    }
    if (outcome.taken.length > 0) await takeReplayedBaselines(context, table, signal);
  } catch (thrown) {
    const error = toAuditError(thrown);
    // `skip` is for versions, and does nothing for a baseline.
    const why = error instanceof UncapturableError ? error.withLastResort('set "snapshot: never"') : error.message;
    error.message = `The baseline can't be taken. ${why}`;
    outcome.error = error;
    context.telemetry.failed(error.kind);
    await recordBaselineFailure(context.database, table, error, decideRetry(error, { kind: "baseline" }).delaySeconds);
  }
  return outcome;
}

async function settle(
  context: CaptureContext,
  table: ArchivedTable,
  owed: OwedBaseline,
  signal: AbortSignal,
): Promise<{ version: number; rows: number } | null> {
  const { database, telemetry } = context;
  const { snapshot, snapshotMaxRows } = table.settings;
  const last = owed.existing === null ? ((await lastCommit(database, table))?.version ?? owed.to) : owed.existing - 1;
  let failure: AuditError | undefined;
  for (let from = owed.to; from <= last;) {
    const found = await firstReadable(context, table, from, last, signal);
    if (found instanceof AuditError) {
      failure = found;
      break;
    }
    const { version } = found.commit;
    if (snapshot === "auto" && found.rows > snapshotMaxRows) {
      await declineBaseline(database, table, found.rows);
      telemetry.log(
        "warn",
        `No baseline was taken, as the table has ${found.rows} rows and snapshotMaxRows is ${snapshotMaxRows}. Changes are archived, but as-of can't rebuild the table. Raise that setting, or set "snapshot: always".`,
        { table: table.name, version },
      );
      return null;
    }
    try {
      const rows = await storeSnapshot(context, table, found.commit, owed.hasFailed, signal);
      await settleBaselines(database, table, owed.from, version);
      return rows === null ? null : { version, rows };
    } catch (error) {
      failure = unreadable(error);
      from = version + 1;
    }
  }
  if (owed.existing === null && failure) throw failure;
  await settleBaselines(database, table, owed.from, owed.existing ?? owed.to);
  return null;
}

// VACUUM and log clean-up take the oldest versions first, so the readable ones are found by binary search.
async function firstReadable(
  context: CaptureContext,
  table: ArchivedTable,
  from: number,
  to: number,
  signal: AbortSignal,
): Promise<Readable | AuditError> {
  const source = await context.sources.of(table.settings, signal);
  const probe = async (version: number): Promise<Readable | AuditError> => {
    const commit = await commitAt(context.database, table, version);
    if (!commit)
      return new AuditError("corrupt", `Version ${version} is missing from the archive. Run "delta-audit verify".`);
    try {
      return {
        commit,
        rows: await context.engine.withWorkspace(signal, (workspace) =>
          source.countRows(table.settings, commit, workspace),
        ),
      };
    } catch (error) {
      return unreadable(error);
    }
  };
  let best = await probe(from);
  if (!(best instanceof AuditError) || from === to) return best;
  best = await probe(to);
  while (!(best instanceof AuditError) && best.commit.version - from > 1) {
    const middle = Math.floor((from + best.commit.version) / 2);
    const found = await probe(middle);
    if (found instanceof AuditError) from = middle;
    else best = found;
  }
  return best;
}

/** Returns an error that means that this version can't be read. Any other, such as an outage, is thrown again. */
function unreadable(error: unknown): AuditError {
  if (error instanceof AuditError && ["loss", "corrupt", "unsupported"].includes(error.kind)) return error;
  throw error;
}

async function storeSnapshot(
  context: CaptureContext,
  table: ArchivedTable,
  commit: StoredCommit,
  hasFailedBefore: boolean,
  signal: AbortSignal,
): Promise<number | null> {
  const { database } = context;
  const started = performance.now();
  const source = await context.sources.of(table.settings, signal);
  return withStaging(context, signal, async (workspace) => {
    const loaded = await TableRules.loadWithTags(context, table, signal);
    loaded.assertDecided(commit.version);
    const snapshot = await source.snapshot(table.settings, commit, workspace);
    const rules = loaded.forSchemas({ version: commit.version, schema: snapshot.rows.schema });
    const rows = rules.mask(snapshot.rows, commit.version);
    const partition = await openPartition(database, table);
    const options = {
      batches: [{ id: await newBatchId(database), version: commit.version }],
      key: rules.keyIn(rows.schema, commit.version),
      maxRowBytes: table.settings.maxRowBytes,
      isErased: rules.isErased,
    };
    const changes = await encodeStaged(snapshot, hasFailedBefore, () =>
      encodeSnapshot(workspace, { ...snapshot, rows }, options),
    );
    if (
      !(await storeBaseline(database, table, commit, { ...changes, partition, rulesPosition: rules.position }, signal))
    )
      return null;
    const count = changes.batches[0]?.rows ?? 0;
    context.telemetry.captured((performance.now() - started) / 1000, {
      inserted: 0,
      updated: 0,
      deleted: 0,
      snapshot: count,
    });
    return count;
  });
}
