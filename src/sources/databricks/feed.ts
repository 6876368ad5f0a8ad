// Diffs from the change data feed, which reads a run of versions in one statement. Some writers' feeds repeat or drop
// rows, so one is used only where it adds up.
import type { KnownCommit } from "../../model/history.js";
import { fieldIndex } from "../../model/schema.js";
import type { StagedDiff } from "../../model/source.js";
import type { Workspace } from "../../model/workspace.js";
import { stringLiteral } from "./names.js";
import { changesNothing, isAppend, isRoutine, objectOf } from "./operations.js";
import { type Note, noteSql, Result } from "./result.js";
import { checkShapes, schemaOfText, type Shape, shapeNoteSql, typeSql, versionSql } from "./shape.js";
import type { WarehouseTable } from "./table.js";
import { maxLines, positionalSql } from "./time-travel.js";
import { rowText } from "./wire.js";

const CHANGE_TYPES = ["insert", "delete", "update_preimage", "update_postimage"] as const;
const FEED_COLUMNS = ["change", "v", "committed"];

type Tally = Record<(typeof CHANGE_TYPES)[number] | "all", number>;

export function suitsFeed(commit: KnownCommit): boolean {
  return commit.version === 0 || isRoutine(commit);
}

/**
 * `undefined` where the feed does not add up. Where the version before the run can't be read, its rows can't be
 * counted, and each commit's own metrics have to bear the feed out instead.
 */
export async function diffByFeed(
  table: WarehouseTable,
  commits: KnownCommit[],
  { shape, canReadBefore }: { shape: Shape; canReadBefore: boolean },
  workspace: Workspace,
): Promise<StagedDiff | undefined> {
  const [first = 0, last = 0] = [commits[0]?.version, commits.at(-1)?.version];
  const feed = `table_changes(${stringLiteral(table.sql)}, ${first}, ${last})`;
  const ends = canReadBefore && first > 0 ? [first - 1, last] : [last];
  const notes = [
    noteSql(last, `'feed', ${typeSql("struct(*)", feed)}`),
    ...ends.map((version) => shapeNoteSql(table, version, shape.hasFiles)),
    ...(canReadBefore ? ends.map((version) => countNoteSql(table, version)) : []),
  ];
  const limit = maxLines(table, commits.length, notes.length + commits.length);
  const result = await Result.of(table, [...notes, changesSql(feed, shape)], workspace, limit);
  checkShapes(table, result, () => shape);
  // Without column mapping, the feed is read with the table's latest columns, whatever the range.
  const { fields } = schemaOfText(table, result.notes.find((note) => note.feed !== undefined)?.feed);
  if (JSON.stringify(fields.slice(0, -FEED_COLUMNS.length)) !== JSON.stringify(shape.schema.fields)) return undefined;

  const tallies = new Map(result.notes.filter((note) => note.all !== undefined).map((note) => [note.version, note]));
  let growth = 0;
  for (const commit of commits) {
    const tally = tallyOf(tallies.get(commit.version));
    if (!(agreesWithCommit(tally, commit) ?? canReadBefore)) return undefined;
    growth += tally.insert - tally.delete;
  }
  if (canReadBefore && growth !== rowsAt(result, last) - (first > 0 ? rowsAt(result, first - 1) : 0)) return undefined;
  return {
    commits: commits.length,
    removed: await result.staged("removed", shape.schema),
    added: await result.staged("added", shape.schema),
    matchBy: "id",
    hasRowIds: false,
    method: "change_feed",
  };
}

export function countNoteSql(table: WarehouseTable, version: number): string {
  return noteSql(version, `'rows', (SELECT count(*) FROM ${versionSql(table, version)})`);
}

export function rowsAt(result: Result, version: number): number {
  return Number(result.notes.find((note) => note.version === version && note.rows !== undefined)?.rows);
}

/** The feed has no row ids, which are what pairs the rows of a duplicated key. */
export async function needsRowIds(diff: StagedDiff, key: string[], workspace: Workspace): Promise<boolean> {
  const { removed, added } = diff;
  if (removed.query === null || added.query === null) return false;
  const columns = key.map((name) => fieldIndex(added.schema, name));
  if (columns.length === 0 || columns.includes(-1)) return true;
  const duplicates = [removed.query, added.query].map(
    (rows) => `SELECT 1 FROM (${rows}) GROUP BY version, ${columns.map((i) => `c${i}`).join(", ")} HAVING sum(n) > 1`,
  );
  return (await workspace.query(`${duplicates.join(" UNION ALL ")} LIMIT 1`)).length > 0;
}

/** One pass nets each version's rows, and counts its kinds of change. */
function changesSql(feed: string, { schema }: Shape): string {
  const counts = CHANGE_TYPES.map((type) => `'${type}', count_if(change = '${type}')`).join(", ");
  return `SELECT v, IF(is_tally, 0L, copies) AS n, CAST(NULL AS BIGINT) AS id, IF(is_tally, to_json(tally), r) AS r FROM (
    SELECT v, r, grouping(r) = 1 AS is_tally, sum(IF(change IN ('insert', 'update_postimage'), 1, -1)) AS copies,
      named_struct('all', count(*), ${counts}) AS tally
    FROM (SELECT v, change, ${rowText(schema)} AS r FROM ${positionalSql(feed, schema, FEED_COLUMNS)})
    GROUP BY GROUPING SETS ((v, r), (v))
  ) WHERE is_tally OR copies <> 0`;
}

function tallyOf(note: Note | undefined): Tally {
  return Object.fromEntries(["all", ...CHANGE_TYPES].map((kind) => [kind, Number(note?.[kind] ?? 0)])) as Tally;
}

/** `undefined` where the commit has no count to compare. A metric can only discredit the feed, never stand for it. */
function agreesWithCommit(tally: Tally, commit: KnownCommit): boolean | undefined {
  const { insert, delete: deleted, update_preimage: updated, update_postimage, all } = tally;
  if (updated !== update_postimage || all !== insert + deleted + 2 * updated) return false;
  if (changesNothing(commit)) return all === 0;

  // delta-rs writes num_deleted_rows where Spark writes numDeletedRows.
  const metrics = Object.entries(objectOf(commit.metrics));
  const metric = (name: string): number =>
    Number(metrics.find(([given]) => given.replaceAll("_", "").toLowerCase() === name.toLowerCase())?.[1] ?? NaN);
  let claimed = [NaN];
  if (isAppend(commit)) claimed = [metric("numOutputRows") || metric("numAddedRows"), 0, 0];
  if (commit.operation === "UPDATE") claimed = [0, 0, metric("numUpdatedRows")];
  if (commit.operation === "DELETE") claimed = [0, metric("numDeletedRows"), 0];
  if (commit.operation === "MERGE")
    claimed = ["Inserted", "Deleted", "Updated"].map((how) => metric(`numTargetRows${how}`));
  const found = [insert, deleted, updated];
  if (claimed.some((count, index) => !Number.isNaN(count) && count !== found[index])) return false;
  return claimed.some(Number.isNaN) ? undefined : true;
}
