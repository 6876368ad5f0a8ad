// What a question about some columns can't see: where one was dropped or redacted, or where rows have no key.
import type { Queryable } from "../archive/database/database.js";
import { rowsOf } from "../archive/database/expressions.js";
import { sql } from "../archive/database/kysely.js";
import { containsType, type DataType, decimalOf, REDACTED } from "../model/schema.js";
import { versionRange } from "../model/words.js";
import type { Caveat, CaveatCode } from "./answer.js";
import type { Column, ColumnHistory, Layout } from "./columns.js";
import { isIn, type VersionRun } from "./scope.js";
import type { ListedTable } from "./tables.js";

export interface ColumnUse {
  history: ColumnHistory;
  /** The versions that the answer lists. */
  runs: VersionRun[];
  /** It lists only the changes of these. */
  filtered?: Column[];
  /** It lists updates, and leaves out inserts or deletes. */
  isOnlyUpdates?: boolean;
  /** It finds a row by these. */
  sought?: Column[];
  /** It compares the rows of these two versions. */
  compared?: [earlier: Layout, later: Layout];
}

type Found = Omit<Caveat, "table_name">;

/**
 * For a row of `audit.commits`: by the writer's own account it updated rows that are archived as a delete and an insert,
 * as where their key changed or is not unique.
 */
export const HAS_SPLIT_UPDATES = sql<boolean>`inserted > 0 AND deleted > CASE operation
  WHEN 'UPDATE' THEN 0
  WHEN 'MERGE' THEN substring(coalesce(metrics ->> 'numTargetRowsDeleted', metrics ->> 'num_target_rows_deleted') FROM '^\\d{1,15}$')::bigint
  END`;

const NUMBERS: DataType[] = ["byte", "short", "integer", "long", "float", "double"];

export async function columnCaveats(database: Queryable, table: ListedTable, use: ColumnUse): Promise<Found[]> {
  const { history, runs, filtered, sought = [], compared } = use;
  const over = (layouts: Layout[], code: CaveatCode, say: (versions: string) => string): Found[] =>
    spanned(table, overlaps(layouts, runs), code, say);
  return [
    ...(filtered ?? []).flatMap(({ id, name }) => {
      const since = history.layouts.findIndex(({ types }) => types.has(id));
      const without = history.layouts.filter(({ types }, at) => at > since && !types.has(id));
      const say = (versions: string): string =>
        `The column "${name}" was dropped, and is not in ${versions}. Its values may have moved to another.`;
      return over(without, "unpaired", say);
    }),
    ...(filtered || use.isOnlyUpdates ? await unpairedRows(database, table, use) : []),
    ...(filtered ? await expiredDeletes(database, table, runs) : []),
    ...sought.flatMap(({ id, name }) => [
      ...over(
        history.layouts.filter(({ types }) => !types.has(id)),
        "unpaired",
        (versions) => `"${name}" is not a column of ${versions}, whose rows can't be found by it.`,
      ),
      ...over(
        history.layouts.filter(({ types }) => types.get(id) === REDACTED),
        "masked",
        (versions) => `"${name}" is redacted in ${versions}, whose rows can't be found by it.`,
      ),
    ]),
    ...(compared ? uncompared(history, ...compared) : []),
  ];
}

function uncompared(history: ColumnHistory, earlier: Layout, later: Layout): Found[] {
  const dropped = [...earlier.types.keys()].filter((id) => !later.types.has(id));
  const redacted = [...later.types].flatMap(([id, type]) => (containsType(type, REDACTED) ? id : []));
  const about = (ids: number[], code: CaveatCode, text: string): Found[] => {
    const message = `${text}: ${ids.map((id) => history.withId(id).name).join(", ")}.`;
    return ids.length > 0 ? [{ code, generation: null, first_version: null, last_version: null, message }] : [];
  };
  return [
    ...about(dropped, "unpaired", "Columns that were dropped in between are not compared"),
    ...about(redacted, "masked", 'Redacted values are not compared, though "changes --column" lists their updates'),
  ];
}

/** The deletes and inserts that may be an edit, where no key can say so. */
async function unpairedRows(database: Queryable, table: ListedTable, use: ColumnUse): Promise<Found[]> {
  const { history, runs, filtered } = use;
  const key = history.key(table.key);
  const whyNot =
    key.length === 0
      ? "The table has no key"
      : key.some(({ id }) => !isComparable(history.layouts.map(({ types }) => types.get(id))))
        ? "The key is missing, masked or of another type in some versions"
        : filtered?.some((column) => key.some(({ id }) => id === column.id)) && "The column is part of the key";
  const commits = sql`audit.commits WHERE table_name = ${table.name}`;
  const mayBeHalf = !whyNot
    ? HAS_SPLIT_UPDATES
    : filtered
      ? sql`inserted > 0 AND (generation > 1 OR version >= (SELECT min(version) FROM ${commits} AND generation = 1 AND deleted > 0))
        OR deleted > 0 AND ARRAY[generation, version] <= (SELECT max(ARRAY[generation, version]) FROM ${commits} AND inserted > 0)`
      : sql`inserted > 0 AND deleted > 0`;
  const halves = await rowsOf(
    database,
    sql<VersionRun>`SELECT generation, min(version) AS first, max(version) AS last
      FROM ${commits} AND ${isIn(runs)} AND (${mayBeHalf}) GROUP BY generation ORDER BY generation`,
  );
  const cure =
    key.length === 0 ? "Give the table a key, which applies to its past too" : "List them with --op delete,insert";
  const say = (versions: string): string =>
    `${whyNot || "A key changed, or is not unique"}, so in ${versions} a delete and an insert may be one changed row, which is not listed. ${cure}.`;
  return spanned(table, halves, "unpaired", say);
}

/** An insert is an edit if its key was deleted before, however long ago. */
async function expiredDeletes(database: Queryable, table: ListedTable, runs: VersionRun[]): Promise<Found[]> {
  const commits = sql`audit.commits c WHERE table_name = ${table.name}`;
  const lost = await rowsOf(
    database,
    sql<VersionRun>`SELECT generation, first_version AS first, last_version AS last FROM audit.missing(${table.name}) m
      WHERE CASE WHEN reason = 'expired' THEN EXISTS (SELECT FROM ${commits} AND ${isIn(runs)} AND inserted > 0)
        AND EXISTS (SELECT FROM ${commits} AND c.generation = m.generation AND version <= last_version
          AND (deleted > 0 OR generation < ${table.generation})) END`,
  );
  const say = (versions: string): string =>
    `Rows that went in ${versions} have expired, so an insert that brings one back with other values is not listed.`;
  return spanned(table, lost, "expired", say);
}

/** Whether one value is stored alike, or widened, in each of a column's types. */
export function isComparable(types: (DataType | undefined)[]): boolean {
  const kinds = types.map((type) => {
    if (type === undefined || containsType(type, REDACTED)) return null;
    if (NUMBERS.includes(type) || decimalOf(type)) return "number";
    return type === "timestamp_ntz" ? '"date"' : JSON.stringify(type);
  });
  return !kinds.includes(null) && new Set(kinds).size <= 1;
}

function overlaps(layouts: Layout[], runs: VersionRun[]): VersionRun[] {
  return layouts.flatMap((layout) =>
    runs
      .filter(({ generation }) => generation === layout.generation)
      .map((run) => ({ ...run, first: Math.max(run.first, layout.first), last: Math.min(run.last, layout.last) }))
      .filter(({ first, last }) => first <= last),
  );
}

/** One caveat for each generation, from the first of its runs to the last. */
function spanned(table: ListedTable, runs: VersionRun[], code: CaveatCode, say: (versions: string) => string): Found[] {
  return [...new Set(runs.map(({ generation }) => generation))].map((generation) => {
    const own = runs.filter((run) => run.generation === generation);
    const [first, last] = [Math.min(...own.map((run) => run.first)), Math.max(...own.map((run) => run.last))];
    const versions = versionRange(first, last) + (table.generation > 1 ? ` of generation ${generation}` : "");
    return { code, generation, first_version: first, last_version: last, message: say(versions) };
  });
}
