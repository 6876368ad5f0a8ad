import type { Schema } from "../model/schema.js";
import type { StagedDiff, StagedRows } from "../model/source.js";
import type { Comparison, Side } from "./compare.js";
import type { DuckWorkspace } from "./workspace.js";
import { stagedNull } from "./staged-types.js";

function columnList(schema: Schema): string {
  return schema.fields.map((_, index) => `c${index}`).join(", ");
}

/** A query of one row per copy, with `version`, `row_id` and the columns. */
export function eachCopy({ schema, query }: StagedRows): string {
  if (query) return `SELECT version, row_id, ${columnList(schema)}, unnest(range(n)) AS copy FROM (${query})`;
  const columns = schema.fields.map((field, index) => `${stagedNull(field.type)} AS c${index}`);
  return `SELECT 0::BIGINT AS version, 0::BIGINT AS row_id, ${columns.join(", ")} WHERE false`;
}

/** Leaves the multiset difference of each version in the tables `removed` and `added`, one row per copy. */
export async function net(
  workspace: DuckWorkspace,
  diff: StagedDiff,
  comparison: Comparison,
  firstVersion: number,
): Promise<void> {
  const byValue = comparison.isUnchanged && workspace.slices === 1;
  const sides = byValue ? await netByValue(workspace, diff, firstVersion) : diff;
  // Equal rows with different ids are no change either. Netting with the ids first tells which copies really went.
  if (!byValue || diff.hasRowIds) return netByDigest(workspace, sides, comparison);
  await workspace.run(`
    CREATE TEMP TABLE removed AS ${eachCopy(sides.removed)};
    CREATE TEMP TABLE added AS ${eachCopy(sides.added)};
    DROP TABLE netted`);
}

// One signed GROUP BY finds both directions and the number of copies.
async function netByValue(
  workspace: DuckWorkspace,
  { removed, added, commits, hasRowIds }: StagedDiff,
  firstVersion: number,
): Promise<Record<Side, StagedRows>> {
  const values = columnList(added.schema);
  const columns = `version, row_id, ${values}`;
  // What is the same in every row would only widen the groups.
  const grouped = [commits > 1 && "version", hasRowIds && "row_id", values].filter(Boolean).join(", ");
  const constant = [commits === 1 && `${firstVersion}::BIGINT AS version`, !hasRowIds && "NULL::BIGINT AS row_id"];
  await workspace.run(`
    CREATE TEMP TABLE netted AS
    SELECT ${[grouped, ...constant].filter(Boolean).join(", ")}, sum(n)::BIGINT AS balance
    FROM (SELECT ${grouped}, -n AS n FROM (${removed.query}) UNION ALL SELECT ${grouped}, n FROM (${added.query}))
    GROUP BY ${grouped} HAVING sum(n) <> 0`);
  return {
    removed: { schema: removed.schema, query: `SELECT ${columns}, -balance AS n FROM netted WHERE balance < 0` },
    added: { schema: added.schema, query: `SELECT ${columns}, balance AS n FROM netted WHERE balance > 0` },
  };
}

// Reads each side twice, and in return groups only digests, whatever the rows' width or schema.
export async function netByDigest(
  workspace: DuckWorkspace,
  sides: Record<Side, StagedRows>,
  comparison: Comparison,
): Promise<void> {
  const digests = (side: Side, sign: string): string =>
    `SELECT version, ${comparison.digest(side, "t")} AS digest, ${sign}n AS n FROM (${workspace.sliced(sides[side].query ?? "")}) t`;
  await workspace.run(`
    CREATE TEMP TABLE balances AS
    SELECT version, digest, sum(n)::BIGINT AS balance, sum(abs(n)) = abs(sum(n)) AS one_sided
    FROM (${digests("removed", "-")} UNION ALL ${digests("added", "")})
    GROUP BY version, digest HAVING sum(n) <> 0`);
  for (const side of ["removed", "added"] as const) {
    const wanted = `balance ${side === "added" ? ">" : "<"} 0`;
    await workspace.run(`
      CREATE TEMP TABLE ${side} AS
      SELECT * FROM (SELECT *, ${comparison.digest(side, "t")} AS digest FROM (${workspace.sliced(eachCopy(sides[side]))}) t)
      SEMI JOIN (SELECT version, digest FROM balances WHERE ${wanted}) USING (version, digest);
      DELETE FROM ${side} WHERE rowid IN (
        SELECT t.rowid FROM ${side} t JOIN balances USING (version, digest) WHERE NOT one_sided
        QUALIFY row_number() OVER (PARTITION BY version, digest ORDER BY t.rowid) > abs(balance))`);
  }
  await workspace.run("DROP TABLE balances; DROP TABLE IF EXISTS netted");
}
