// Which columns some versions edited. The rows are read once, however many rules ask.
import type { Queryable } from "../archive/database/database.js";
import { anyOf, onlyRow, rowsOf } from "../archive/database/expressions.js";
import { sql } from "../archive/database/kysely.js";
import type { ArchivedTable } from "../archive/recording/tables.js";
import { isComparable } from "../questions/column-caveats.js";
import { ColumnHistory } from "../questions/columns.js";
import { type Answer, type RowFacts, rowsUnknown, SPLIT, type VersionFacts } from "./conditions.js";

interface Place {
  generation: number;
  version: number;
}

const placeOf = ({ generation, version }: Place): string => `${generation} ${version}`;

/** `versions` are in order, and `watched` are the columns that rules ask about. */
export async function readRowFacts(
  database: Queryable,
  table: ArchivedTable,
  versions: VersionFacts[],
  watched: string[],
): Promise<(version: VersionFacts) => RowFacts> {
  const history = await ColumnHistory.load(database, table.name);
  const idsOf = (names: string[]): number[] => names.flatMap((name) => history.find(name)?.id ?? []);
  const ids = new Map(watched.map((name) => [name, history.find(name)?.id]));
  const noise = idsOf(table.settings.noise ?? []);
  const key = history.key(table.keyColumns).map(({ id }) => id);
  const updates = await updatesIn(database, table, versions);
  const reinserts = await reinsertsIn(database, table, versions, key, idsOf(watched));

  const rekeyed = watched.length > 0 ? await firstInsertsUnderNewKey(database, table, history, key) : [];

  return (version) => {
    const { generation, inserted, deleted, hasAllRows } = version;
    const ignored = version.isManual ? [] : noise;
    const own = (updates.get(placeOf(version)) ?? []).map(({ changed, rows }) => ({
      rows,
      ids: history.at(generation, version.version).flatMap(({ id, name }) => (changed.includes(name ?? "") ? id : [])),
    }));
    const isNoise = ({ ids }: (typeof own)[number]): boolean =>
      ids.length > 0 && ids.every((id) => ignored.includes(id));
    const edited = new Set([...own.flatMap(({ ids }) => ids), ...(reinserts.get(placeOf(version)) ?? [])]);
    const has = (at: Place, id: number): boolean => history.layoutAt(at.generation, at.version)?.types.has(id) ?? false;
    const before =
      version.version > 0
        ? { generation, version: version.version - 1 }
        : { generation: generation - 1, version: Infinity };
    const edits = (column: string): Answer => {
      const id = ids.get(column);
      if (inserted === null) return (id !== undefined || history.runs.length === 0) && rowsUnknown(version);
      if (id === undefined || ignored.includes(id)) return false;
      if (edited.has(id)) return true;
      if (!has(version, id)) return has(before, id) && `it drops the column ${column}`;
      if (inserted > 0 && !hasAllRows) return "its inserts are not stored";
      if (rekeyed.includes(placeOf(version))) return "its key can't be compared with that of earlier rows";
      const isUnpaired = version.hasSplitUpdates || (key.length === 0 && inserted > 0 && Boolean(deleted));
      return isUnpaired && SPLIT;
    };
    return { updated: (version.updated ?? 0) - own.filter(isNoise).reduce((sum, { rows }) => sum + rows, 0), edits };
  };
}

/** Once the key has another type or mask, a row that comes back is not recognized. The first insert after that may be one. */
async function firstInsertsUnderNewKey(
  database: Queryable,
  table: ArchivedTable,
  { layouts }: ColumnHistory,
  key: number[],
): Promise<string[]> {
  const places: string[] = [];
  for (const [at, { generation, first, types }] of layouts.entries()) {
    const earlier = layouts[at - 1];
    if (!earlier || key.every((id) => isComparable([earlier.types.get(id), types.get(id)]))) continue;
    const [insert] = await rowsOf(
      database,
      sql<Place>`SELECT generation, version FROM archive.commits JOIN archive.batches USING (id)
        WHERE table_id = ${table.id} AND (generation, version) >= (${generation}, ${first}) AND inserted > 0 ORDER BY 1, 2 LIMIT 1`,
    );
    if (insert) places.push(placeOf(insert));
  }
  return places;
}

/** How many updates changed each set of columns. */
async function updatesIn(
  database: Queryable,
  table: ArchivedTable,
  versions: VersionFacts[],
): Promise<Map<string, { changed: string[]; rows: number }[]>> {
  const found = new Map<string, { changed: string[]; rows: number }[]>();
  const updating = versions.filter(({ updated }) => updated);
  if (updating.length === 0) return found;
  const groups = await rowsOf(
    database,
    sql<Place & { changed: string[] | null; rows: number }>`
    SELECT generation, version, x.changed_columns::jsonb AS changed, x.rows
    FROM archive.commits c,
      -- Fence: only these commits' changes are read.
      LATERAL (SELECT period FROM archive.batches WHERE id = c.id AND updated > 0 OFFSET 0) b,
      LATERAL (
        SELECT changed_columns, count(*) AS rows FROM archive.stored_changes
        WHERE (batch_id, period) = (c.id, b.period) AND op = 'u' GROUP BY changed_columns) x
    WHERE table_id = ${table.id} AND generation = ${anyOf(updating.map(({ generation }) => generation))}
      AND version = ${anyOf(updating.map(({ version }) => version))}`,
  );
  for (const { changed, rows, ...place } of groups) {
    const own = found.get(placeOf(place)) ?? [];
    own.push({ changed: changed ?? [], rows });
    found.set(placeOf(place), own);
  }
  return found;
}

/** The columns in which an insert differs from the row that had its key before. */
async function reinsertsIn(
  database: Queryable,
  table: ArchivedTable,
  versions: VersionFacts[],
  key: number[],
  columns: number[],
): Promise<Map<string, number[]>> {
  const inserting = versions.filter(({ inserted, generation, version }) => inserted && (generation > 1 || version > 0));
  const [first, last] = [inserting[0], inserting.at(-1)];
  if (!first || !last || key.length === 0 || columns.length === 0) return new Map();
  const found = await rowsOf(
    database,
    sql<Place & { ids: number[] }>`
    SELECT generation, version, jsonb_agg(DISTINCT id) AS ids
    FROM audit.reinserted(
        ${table.name}, ${key}, ${[...new Set(columns)]}, ${[first.generation, first.version]}, ${[last.generation, last.version]}, NULL),
      unnest(differing) id
    WHERE is_insert
    GROUP BY generation, version`,
  );
  return new Map(found.map((edit) => [placeOf(edit), edit.ids]));
}

/** The first version of a table that was created again deletes the rows that did not come back, as in net changes. */
export async function withDroppedRows<Version extends VersionFacts>(
  database: Queryable,
  table: ArchivedTable,
  version: Version,
): Promise<Version> {
  const { generation } = version;
  const scope = sql`${table.name}, NULL, NULL, ${generation}, 0, 0`;
  const drop = await onlyRow(
    database,
    sql<{ deleted: number | null; rowsBefore: number | null }>`SELECT
      CASE WHEN NOT EXISTS (SELECT FROM audit.net_caveats(${scope}) WHERE code = 'dropped')
        THEN (SELECT count(*) FROM audit.net_changes_of(${scope}) WHERE op = 'delete') END AS deleted,
      (SELECT table_rows FROM archive.commits JOIN archive.batches USING (id)
       WHERE (table_id, generation) = (${table.id}, ${generation - 1}) ORDER BY version DESC LIMIT 1) AS "rowsBefore"`,
  );
  return { ...version, ...drop };
}
