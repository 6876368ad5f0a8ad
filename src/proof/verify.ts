import type { Queryable } from "../archive/database/database.js";
import { onlyRow, rowsOf } from "../archive/database/expressions.js";
import { sql } from "../archive/database/kysely.js";
import { type Scope, scopeArguments } from "../questions/scope.js";

export interface Problem {
  position: number | null;
  generation: number;
  version: number | null;
  problem: string;
}

/** One that belongs to no ledger entry. */
export function problemAt({ generation, version }: Pick<Problem, "generation" | "version">, problem: string): Problem {
  return { position: null, generation, version, problem };
}

export interface Verification {
  /** The first thing that is wrong. */
  problem: Problem | null;
  entries: number;
  head: string | null;
  captured: number;
  pending: number;
  gaps: number;
}

/** Recomputes one table's chain and commits, and the digests of all its rows or of a scope's. Run it in one snapshot. */
export async function verifyTable(database: Queryable, name: string, scope?: Scope): Promise<Verification> {
  const problems = scope ? sql`audit.verify_period(${name}, ${scopeArguments(scope)})` : sql`audit.verify(${name})`;
  const [problem = null] = await rowsOf(database, sql<Problem>`SELECT * FROM ${problems} LIMIT 1`);
  const summary = await onlyRow(
    database,
    sql<Omit<Verification, "problem">>`
    SELECT count(*) FILTER (WHERE status = 'captured') AS captured, count(*) FILTER (WHERE status = 'pending') AS pending,
      count(*) FILTER (WHERE status = 'gap') AS gaps,
      (SELECT count(*) FROM audit.ledger WHERE table_name = ${name}) AS entries,
      (SELECT hash FROM audit.ledger WHERE table_name = ${name} ORDER BY position DESC LIMIT 1) AS head
    FROM audit.commits WHERE table_name = ${name}`,
  );
  return { problem, ...summary };
}

/** Where the problem is and what it is, as one line. */
export function describeProblem({ position, generation, version, problem }: Problem): string {
  const place = [
    generation > 1 && `generation ${generation}`,
    version !== null && `version ${version}`,
    position !== null && `ledger entry ${position}`,
  ].filter(Boolean);
  return `FAILED${place.length > 0 ? ` at ${place.join(", ")}` : ""}: ${problem}`;
}
