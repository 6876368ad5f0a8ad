// The checks of `audit.verify`, made in this process, for an archive whose functions and views can't be trusted.
import { isDeepStrictEqual } from "node:util";
import type { Transaction } from "../database/database.js";
import type { LedgerHead } from "./receipt.js";
import { type ChainEntry, recomputeChain, type StoredTable } from "./recompute-chain.js";
import { hashCommits, type HashedCommit, hashErasures } from "./recompute-stored.js";
import type { Problem, Verification } from "./verify.js";

export interface Recomputation extends Verification {
  /** The erasures that the receipt does not vouch for. */
  laterErasures: ChainEntry[];
}

/** Run it in one snapshot of the archive, after `storedTables`. */
export async function recomputeTable(
  transaction: Transaction,
  table: StoredTable,
  signed: LedgerHead | undefined,
): Promise<Recomputation> {
  const commits = await hashCommits(transaction, table.id);
  const byVersion = new Map(commits.map((commit) => [`${commit.generation} ${commit.version}`, commit]));
  const erasures = await hashErasures(transaction, table.id);
  const generations = await transaction.query<{ generation: number; first: number }>(
    "SELECT generation, first_version AS first FROM archive.generations WHERE table_id = $1",
    [table.id],
  );
  const firstVersions = new Map(generations.map(({ generation, first }) => [generation, first]));
  const recorded = new Set<string>();
  const laterErasures: ChainEntry[] = [];
  let lastGeneration = 1;
  const recovered = await recoveredGaps(transaction, table);

  const chain = await recomputeChain(transaction, table, signed, (entry) => {
    const { kind, generation, version } = entry;
    lastGeneration = Math.max(lastGeneration, generation);
    recorded.add(`${kind} ${kind === "erasure" ? String(entry.detail.erasure) : `${generation} ${version}`}`);
    if (["settings", "unmask", "waiver"].includes(kind)) return null;
    if (kind === "generation") {
      return firstVersions.get(generation) === version ? null : "the generation's first version was altered";
    }
    if (kind === "gap" && entry.detail.unread && recovered.has(`${generation} ${version}`)) return null;
    if (kind !== "erasure") return commitProblem(entry, byVersion.get(`${generation} ${version}`));
    if (entry.position > (signed?.position ?? 0)) laterErasures.push(entry);
    const digest = erasures.get(String(entry.detail.erasure))?.finish();
    return digest === entry.digest ? null : "the record of the erasure was altered";
  });

  const ofTable = (problem: string): Problem => ({ position: null, generation: 1, version: null, problem });
  const problem =
    chain.problem ??
    firstUnaccounted(commits, firstVersions, recorded) ??
    ([...erasures.keys()].every((id) => recorded.has(`erasure ${id}`))
      ? null
      : ofTable("an erasure has no ledger entry")) ??
    (lastGeneration === table.generation ? null : ofTable("the table's generation was altered")) ??
    ((await viewsAreTrue(transaction, table))
      ? null
      : ofTable("audit.commits or audit.changes does not show what is stored, so a view was replaced"));
  const count = (status: string): number => commits.filter((commit) => commit.status === status).length;
  const counts = { captured: count("captured"), pending: count("pending"), gaps: count("gap") };
  return { ...chain, ...counts, problem, laterErasures };
}

/** Gaps that had no who and when at first. A later entry, which is checked in its turn, vouches for them. */
async function recoveredGaps(transaction: Transaction, table: StoredTable): Promise<Set<string>> {
  const rows = await transaction.query<{ generation: number; version: number }>(
    "SELECT generation, version FROM archive.ledger WHERE table_id = $1 AND kind = 'gap' AND detail ->> 'recovered' <> ''",
    [table.id],
  );
  return new Set(rows.map(({ generation, version }) => `${generation} ${version}`));
}

function commitProblem(entry: ChainEntry, commit: HashedCommit | undefined): string | null {
  if (!commit) return "the commit is missing";
  if (entry.kind !== "baseline" && entry.detail.commit !== commit.hash) {
    return "the commit's who, when or parameters were altered";
  }
  const settledThen = commit.settledAt === ((entry.kind === "gap" && entry.detail.recovered) || entry.recordedAt);
  if (entry.kind === "gap") {
    const isSame = commit.status === "captured" || (commit.gapReason === entry.detail.reason && settledThen);
    return isSame ? null : "the gap was altered";
  }
  const batch = entry.kind === "baseline" ? commit.baseline : commit.capture;
  if (!batch) return "the changes are missing";
  if (entry.kind !== "baseline" && !(commit.status === "captured" && settledThen && batch.id === commit.id)) {
    return "the commit's status was altered";
  }
  if (!isDeepStrictEqual(entry.detail, batch.detail)) return "the counts or the schema were altered";
  const isWhole = batch.changes.finish() === entry.digest && batch.changes.leaves === batch.detail.rows;
  return isWhole ? null : "a change was altered, added or removed";
}

function firstUnaccounted(
  commits: HashedCommit[],
  firstVersions: Map<number, number>,
  recorded: Set<string>,
): Problem | null {
  const next = new Map(firstVersions);
  for (const { generation, version, status, capture, baseline, otherProblem } of commits) {
    const at = (problem: string, place = version): Problem => ({ position: null, generation, version: place, problem });
    const expected = next.get(generation);
    if (version !== expected) return at("the version is not accounted for", Math.min(version, expected ?? version));
    next.set(generation, version + 1);
    const claims = [
      version === firstVersions.get(generation) && "generation",
      status === "gap" && "gap",
      (capture !== undefined || (status !== "gap" && status !== "pending")) && "capture",
      baseline !== undefined && "baseline",
    ];
    const unrecorded = claims.find((kind) => kind && !recorded.has(`${kind} ${generation} ${version}`));
    if (unrecorded) return at(`the ${unrecorded} has no ledger entry`);
    if (otherProblem) return at(otherProblem);
  }
  return null;
}

// People read the views, so intact tables behind a view that lies would prove nothing.
async function viewsAreTrue(transaction: Transaction, table: StoredTable): Promise<boolean> {
  const sum = (rows: string): string =>
    `(SELECT coalesce(sum(('x' || encode(sha256(convert_to(r::text, 'UTF8')), 'hex'))::bit(64)::bigint), 0) FROM (${rows}) r)`;
  const commit = `generation, version, committed_at, operation, user_name, user_id, job_id, run_id, notebook_id,
    cluster_id, statement_id, user_metadata, parameters, metrics, raw, status, gap_reason, inserted, updated, deleted`;
  const change = "generation, version, committed_at, operation, user_name, after";
  const [{ same }] = (await transaction.query<{ same: boolean }>(
    `SELECT ${sum(`SELECT ${commit} FROM audit.commits WHERE table_name = $2`)}
       = ${sum(`SELECT ${commit} FROM archive.commits c LEFT JOIN archive.batches b USING (id) WHERE table_id = $1`)}
     AND ${sum(`SELECT ${change}, key, seq, left(op, 1), before FROM audit.changes WHERE table_name = $2`)}
       = ${sum(`SELECT ${change}, key::jsonb, seq_offset + seq, op, CASE WHEN partial AND after IS NOT NULL THEN after || before ELSE before END
           FROM archive.commits c JOIN archive.batches b ON b.commit_id = c.id
           JOIN archive.changes x ON (x.batch_id, x.period) = (b.id, b.period) WHERE c.table_id = $1`)} AS same`,
    [table.id, table.name],
  )) as [{ same: boolean }];
  return same;
}
