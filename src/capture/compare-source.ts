// `verify --source`: whether replaying the archive gives the rows that the table itself has.
import { isDeepStrictEqual } from "node:util";
import { commitAt, commitsOf, lastCommit } from "../archive/recording/commits.js";
import type { ArchivedTable } from "../archive/recording/tables.js";
import { AuditError } from "../model/errors.js";
import { logicalSchema } from "../model/schema.js";
import { Comparison, type Side } from "../rows/compare.js";
import { withinMemory } from "../rows/spool.js";
import { asArchived, type ComparableRows, isMaskedAlike, stageArchivedRows } from "./archived-state.js";
import type { CaptureContext } from "./context.js";
import { readStaged, withStaging } from "./staging.js";
import { TableRules } from "./table-rules.js";

export interface SourceComparison extends Omit<ComparableRows, "rows"> {
  version: number;
  /** The table's own latest version. */
  latest: number;
  sameColumns: boolean;
  matching: number;
  onlyInArchive: number;
  onlyInTable: number;
}

/** Compares the two at the last version before any pending one. It throws where either can't be known. */
export async function compareWithSource(
  context: CaptureContext,
  table: ArchivedTable,
  signal: AbortSignal,
): Promise<SourceComparison> {
  const { database } = context;
  const last = await lastCommit(database, table);
  const [pending] = await commitsOf(database, table, { status: "pending", limit: 1 });
  const commit = pending ? await commitAt(database, table, pending.version - 1) : last;
  if (!commit) throw new AuditError("waiting", 'No version is archived yet. Run "delta-audit sync" first.');
  const { version } = commit;
  const source = await context.sources.of(table.settings, signal);
  const { latest, restarted } = await source.history(table.settings, last, table.settings.start, signal);
  if (restarted) {
    throw new AuditError("waiting", 'The table was dropped and created again. Run "delta-audit sync" first.');
  }
  const rules = await TableRules.load(context, table, signal);

  return withStaging(context, signal, async (workspace) => {
    const archived = await stageArchivedRows(context, table, version, version, workspace);
    const snapshot = await source.snapshot(table.settings, commit, workspace);
    const { rows, ...unknown } = asArchived(rules, snapshot.rows, version);
    const sameColumns = isDeepStrictEqual(logicalSchema(rows.schema), logicalSchema(archived.schema));
    if (!sameColumns && !(await isMaskedAlike(context, table, version, archived.schema, rows.schema))) {
      throw new AuditError(
        "waiting",
        `Version ${version} was archived with other masks than today's. Compare again once a later one is archived.`,
      );
    }
    const comparison = new Comparison(archived.schema, logicalSchema(rows.schema), "name");
    const [counts] = await readStaged(snapshot, async () => {
      const [{ query: inArchive }, { query: inTable }] = await withinMemory(workspace, archived, rows);
      const digests = (side: Side, query: string | null, counts: string): string[] =>
        query
          ? [`SELECT ${comparison.digest(side, "t")} AS digest, ${counts} FROM (${workspace.sliced(query)}) t`]
          : [];
      const sides = [
        ...digests("removed", inArchive, "n AS a, 0 AS b"),
        ...digests("added", inTable, "0 AS a, n AS b"),
      ];
      if (sides.length === 0) return [];
      return workspace.query<Record<"both" | "archived" | "live", bigint | null>>(
        `SELECT sum(least(a, b))::BIGINT AS "both", sum(a)::BIGINT AS archived, sum(b)::BIGINT AS live
         FROM (SELECT sum(a) AS a, sum(b) AS b FROM (${sides.join(" UNION ALL ")}) GROUP BY digest)`,
      );
    });
    const matching = Number(counts?.both ?? 0);
    const onlyInArchive = Number(counts?.archived ?? 0) - matching;
    const onlyInTable = Number(counts?.live ?? 0) - matching;
    return { ...unknown, version, latest, sameColumns, matching, onlyInArchive, onlyInTable };
  });
}
