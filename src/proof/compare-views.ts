// People read the views, so intact tables behind a view that lies would prove nothing.
import type { Transaction } from "../archive/database/database.js";
import type { StoredTable } from "./recompute-chain.js";
import { ownStatements } from "./statements.js";

/** The views of `audit` that show stored history, and which of their rows are one table's. */
export const VIEWS_OF_HISTORY: Record<string, string> = {
  changes: "table_name = $1",
  commits: "table_name = $1",
  coverage: "lower(table_name) = lower($1)",
  findings: "table_name = $1",
  holds: "table_name = $1",
  ledger: "table_name = $1",
  mask_state: "table_name = $1",
  reviews: "table_name = $1",
  tables: "name = $1",
  waivers: "table_name = $1",
};

/** The first view whose rows, in any column, are not what this build's own text of it gives. */
export async function untrueView(
  transaction: Transaction,
  table: StoredTable,
  views = VIEWS_OF_HISTORY,
): Promise<string | null> {
  const queries = await viewQueries();
  for (const [view, isOurs] of Object.entries(views)) {
    // A sum does not depend on the rows' order. Each row adds 64 bits of its hash.
    const sum = (rows: string): string =>
      `(SELECT sum(('x' || encode(sha256(convert_to(r::text, 'UTF8')), 'hex'))::bit(64)::bigint)
        FROM ${rows} r WHERE ${isOurs})`;
    const [compared] = await transaction.query<{ same: boolean }>(
      `SELECT ${sum(`audit.${view}`)} IS NOT DISTINCT FROM ${sum(`(${withoutViews(`audit.${view}`, queries)})`)} AS same`,
      [table.name],
    );
    if (!compared?.same) return `audit.${view}`;
  }
  return null;
}

async function viewQueries(): Promise<Map<string, string>> {
  const views = (await ownStatements()).filter(({ kind }) => kind === "VIEW");
  // A function may have been replaced too, so the verifier works out an update's old row, and a writer's kind, by itself.
  const ownText = (sql: string): string =>
    sql
      .replace(/^[^]*?\bAS\b/, "")
      .replace(
        /archive\.whole_before\(.*?\)/,
        "CASE WHEN x.partial AND x.after IS NOT NULL THEN x.after || x.before ELSE x.before END",
      )
      .replace(
        /archive\.writer_kind\((.*?), (.*?), (.*?)\)/,
        `CASE WHEN coalesce($2, $3) IS NULL THEN 'unknown'
          WHEN lower($2) LIKE ANY ($1) OR lower($3) LIKE ANY ($1) THEN 'automation' ELSE 'manual' END`,
      );
  const queries = new Map(views.map(({ schema, name, sql }) => [`${schema}.${name}`, ownText(sql)]));
  // Whoever can read the private tables sees every table.
  return queries.set("archive.own_grants", "SELECT NULL::integer AS table_id, true AS sees_values");
}

/** A view's query over tables alone. Each view that it names becomes a WITH query of that name. */
function withoutViews(view: string, queries: Map<string, string>): string {
  const named = new Map<string, string>();
  const query = (queries.get(view) ?? "").replace(/\b(?:archive|audit)\.(\w+)/g, (inner, name: string) => {
    if (!queries.has(inner)) return inner;
    named.set(name, `${name} AS NOT MATERIALIZED (${withoutViews(inner, queries)})`);
    return name;
  });
  return named.size === 0 ? `${query}\n` : `WITH ${[...named.values()].join(", ")} SELECT * FROM (${query}\n) own`;
}
