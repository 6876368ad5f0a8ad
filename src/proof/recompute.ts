// The checks of `audit.verify`, made in this process, for an archive whose functions and views can't be trusted.
import { isDeepStrictEqual } from "node:util";
import type { Transaction } from "../archive/database/database.js";
import { untrueView } from "./compare-views.js";
import type { HashedCommit } from "./hashed-commit.js";
import type { Text } from "./ledger-hashes.js";
import type { LedgerHead } from "./receipt.js";
import { type ChainEntry, recomputeChain, type StoredTable } from "./recompute-chain.js";
import { filingProblems } from "./recompute-filing.js";
import { Rules } from "./recompute-rules.js";
import { PUT_BACK, unsealedVersions } from "./recompute-sealed.js";
import { hashCommits, hashErasures } from "./recompute-stored.js";
import { type Problem, problemAt, type Verification } from "./verify.js";

export const REMOVALS: Record<string, string> = {
  erasure: "an erasure",
  unmask: "an unmasking",
  expiry: "an expiry",
  forget: "the forgetting of the table",
  release: "the release of a hold",
};

export interface Recomputation extends Verification {
  /** The entries that took values or protection away, and that the receipt does not vouch for. */
  laterRemovals: (ChainEntry & { note: Text })[];
}

/**
 * Run it in one snapshot of the archive, after `storedTables`. `areViewsOurs` says that their definitions are this
 * build's, which spares reading all their rows twice to find the same.
 */
export async function recomputeTable(
  transaction: Transaction,
  table: StoredTable,
  signed: LedgerHead | undefined,
  areViewsOurs = false,
): Promise<Recomputation> {
  const commits = await hashCommits(transaction, table.id);
  const byVersion = new Map(commits.map((commit) => [`${commit.generation} ${commit.version}`, commit]));
  const erasures = await hashErasures(transaction, table.id);
  const rules = await Rules.load(transaction, table);
  const recovered = await recoveredGaps(transaction, table);
  const recorded = new Set<string>();
  const laterRemovals: Recomputation["laterRemovals"] = [];
  let lastGeneration = 1;

  const chain = await recomputeChain(transaction, table, signed, (entry) => {
    const { kind, detail } = entry;
    const version = `${entry.generation} ${entry.version}`;
    lastGeneration = Math.max(lastGeneration, entry.generation);
    recorded.add(`${kind} ${kind === "erasure" ? String(detail.erasure) : version}`);
    if (kind in REMOVALS && entry.position > (signed?.position ?? 0)) {
      laterRemovals.push({ ...entry, note: rules.noteOf(entry) });
    }
    if (kind === "erasure" && erasures.get(String(detail.erasure))?.finish() !== entry.digest) {
      return "the record of the erasure was altered";
    }
    const isOfVersion = ["capture", "baseline", "gap"].includes(kind);
    const problem = isOfVersion ? commitProblem(entry, byVersion.get(version), recovered.has(version)) : null;
    return problem ?? rules.entryProblem(entry);
  });

  const ofTable = (problem: string | null | false): Problem[] =>
    problem ? [problemAt({ generation: table.generation, version: null }, problem)] : [];
  const unsealed = erasures.size > 0 ? await unsealedVersions(transaction, table.id) : [];
  const [stored = null] = [
    ...versionProblems(commits, rules.firstVersions, recorded),
    ...unsealed.map(({ generation, version }) =>
      problemAt({ generation: generation ?? table.generation, version }, "erased values were put back"),
    ),
    ...ofTable([...erasures.keys()].some((id) => !recorded.has(`erasure ${id}`)) && "an erasure has no ledger entry"),
    ...commits.flatMap((commit) => (commit.otherProblem ? [problemAt(commit, commit.otherProblem)] : [])),
    ...(await filingProblems(transaction, table, commits)),
    ...ofTable(lastGeneration !== table.generation && "the table's generation was altered"),
    ...ofTable(rules.tableProblem()),
  ].sort(earliestFirst);
  const view = areViewsOurs || chain.problem || stored ? null : await untrueView(transaction, table);
  const [shown = null] = ofTable(view && `${view} does not show what is stored, so a view was replaced`);

  const count = (status: string): number => commits.filter((commit) => commit.status === status).length;
  const counts = { captured: count("captured"), pending: count("pending"), gaps: count("gap") };
  return { ...chain, ...counts, problem: chain.problem ?? stored ?? shown, laterRemovals };
}

function earliestFirst(a: Problem, b: Problem): number {
  const last = Number.MAX_SAFE_INTEGER;
  return a.generation - b.generation || (a.version ?? last) - (b.version ?? last);
}

/** Gaps that had no who and when at first. A later entry, which is checked in its turn, vouches for them. */
async function recoveredGaps(transaction: Transaction, table: StoredTable): Promise<Set<string>> {
  const rows = await transaction.query<{ generation: number; version: number }>(
    "SELECT generation, version FROM archive.ledger WHERE table_id = $1 AND kind = 'gap' AND detail ->> 'recovered' <> ''",
    [table.id],
  );
  return new Set(rows.map(({ generation, version }) => `${generation} ${version}`));
}

function commitProblem(entry: ChainEntry, commit: HashedCommit | undefined, isRecovered: boolean): string | null {
  if (!commit) return "the commit is missing";
  const vouches = entry.kind !== "baseline" && !(entry.kind === "gap" && entry.detail.unread && isRecovered);
  if (vouches && entry.detail.commit !== commit.hash) {
    return "the commit's who, when or parameters were altered";
  }
  const settledThen = commit.settledAt === ((entry.kind === "gap" && entry.detail.recovered) || entry.recordedAt);
  if (entry.kind === "gap") {
    const isSame = commit.status === "gap" && commit.gapReason === entry.detail.reason && settledThen;
    return isSame || commit.status === "captured" ? null : "the gap was altered";
  }
  const batch = entry.kind === "baseline" ? commit.baseline : commit.capture;
  if (!batch) return "the changes are missing";
  const isCaptured = commit.status === "captured" && commit.gapReason === null && settledThen && batch.id === commit.id;
  if (entry.kind === "capture" && !isCaptured) return "the commit's status was altered";
  if (!isDeepStrictEqual(entry.detail, batch.detail)) return "the counts or the schema were altered";
  if (batch.isExpired) return batch.changes.leaves > 0 ? PUT_BACK : null;
  const isWhole = batch.changes.finish() === entry.digest && batch.changes.leaves === batch.detail.rows;
  return isWhole ? null : "a change was altered, added or removed";
}

/** Versions that are missing, and whatever is stored with no ledger entry. */
function* versionProblems(
  commits: HashedCommit[],
  firstVersions: Map<number, number>,
  recorded: Set<string>,
): Generator<Problem> {
  const next = new Map(firstVersions);
  for (const commit of commits) {
    const { generation, version, status, capture, baseline } = commit;
    const expected = next.get(generation);
    if (version !== expected) {
      yield problemAt(
        { generation, version: Math.min(version, expected ?? version) },
        "the version is not accounted for",
      );
    }
    next.set(generation, version + 1);
    const claims = [
      baseline !== undefined && "baseline",
      (capture !== undefined || (status !== "gap" && status !== "pending")) && "capture",
      status === "gap" && "gap",
    ];
    const unrecorded = claims.find((kind) => kind && !recorded.has(`${kind} ${generation} ${version}`));
    if (unrecorded) yield problemAt(commit, `the ${unrecorded} has no ledger entry`);
  }
  for (const [generation, version] of firstVersions) {
    if (recorded.has(`generation ${generation} ${version}`)) continue;
    yield problemAt({ generation, version }, "the generation has no ledger entry");
  }
}
