// What no hash shows, and decides whether a question finds a version: it is worked out again from what is hashed.
import type { Transaction } from "../archive/database/database.js";
import type { HashedCommit } from "./hashed-commit.js";
import { type Text, textHash } from "./ledger-hashes.js";
import type { StoredTable } from "./recompute-chain.js";
import { type Problem, problemAt } from "./verify.js";

/** `commits` are oldest first. */
export async function filingProblems(
  transaction: Transaction,
  table: StoredTable,
  commits: HashedCommit[],
): Promise<Problem[]> {
  return [
    ...(await schemaProblems(transaction, commits)),
    ...(await layoutProblems(transaction, table, commits)),
    ...(await clockProblems(transaction, table)),
  ];
}

async function clockProblems(transaction: Transaction, table: StoredTable): Promise<Problem[]> {
  const odd = await transaction.query<{ generation: number; version: number }>(
    `WITH times AS (
       SELECT generation, version, lag(committed_at) OVER (PARTITION BY generation ORDER BY version) AS fell_from,
         committed_at AS fell_to
       FROM archive.commits WHERE table_id = $1 AND committed_at IS NOT NULL),
     steps AS (SELECT * FROM times WHERE fell_to < fell_from),
     listed AS (SELECT generation, version, fell_from, fell_to FROM archive.clock_steps WHERE table_id = $1)
     (TABLE steps EXCEPT ALL TABLE listed) UNION ALL (TABLE listed EXCEPT ALL TABLE steps)`,
    [table.id],
  );
  return odd.map((step) => problemAt(step, "the list of clock steps, by which a period finds versions, was altered"));
}

async function schemaProblems(transaction: Transaction, commits: HashedCommit[]): Promise<Problem[]> {
  const firstUses = new Map<string, HashedCommit>();
  for (const commit of commits.toReversed()) {
    for (const id of [commit.capture, commit.baseline].flatMap((batch) => batch?.schemas ?? [])) {
      if (id !== null) firstUses.set(id, commit);
    }
  }
  const schemas = await transaction.query<{ id: string; hash: Text; definition: Text }>(
    `SELECT id::text, encode(hash, 'hex') AS hash, definition::text FROM archive.schemas WHERE id = ANY ($1::integer[])`,
    [[...firstUses.keys()]],
  );
  for (const { id, hash, definition } of schemas) if (hash === textHash(definition ?? "")) firstUses.delete(id);
  return [...firstUses.values()].map((commit) =>
    problemAt(commit, "a schema is missing, or is filed under another's hash"),
  );
}

// A version that was captured ahead of its predecessor is listed too, and questions pass over it.
async function layoutProblems(
  transaction: Transaction,
  table: StoredTable,
  commits: HashedCommit[],
): Promise<Problem[]> {
  const altered = "the list of layouts, by which questions find versions, was altered";
  const rows = await transaction.query<{ id: Text }>(
    "SELECT batch_id::text AS id FROM archive.layout_starts WHERE table_id = $1",
    [table.id],
  );
  const listed = new Set(rows.map(({ id }) => id));
  const problems: Problem[] = [];
  commits.forEach((commit, index) => {
    const { capture, baseline, generation, version } = commit;
    const earlier = commits[index - 1];
    const follows = earlier?.generation === generation && earlier.version === version - 1;
    const repeats = follows && capture?.layout !== null && capture?.layout === earlier.capture?.layout;
    const lacksCapture = capture && !listed.delete(capture.id) && !repeats;
    const lacksBaseline = baseline && !listed.delete(baseline.id);
    if (lacksCapture || lacksBaseline) problems.push(problemAt(commit, altered));
  });
  if (listed.size > 0) problems.push(problemAt({ generation: table.generation, version: null }, altered));
  return problems;
}
