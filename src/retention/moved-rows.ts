// An update of the key, or one in a table with no key, is stored as a delete and an insert. Only one is the subject's.
import type { RawBuilder } from "kysely";
import { REDACTED_TEXT } from "../model/scrub.js";
import type { Transaction } from "../archive/database/database.js";
import { jsonb, rowsOf } from "../archive/database/expressions.js";
import { sql } from "../archive/database/kysely.js";
import type { Place } from "../archive/recording/source-schemas.js";

/** Up to so many values, it pays to test each row for them before it is taken apart. */
const FEW_VALUES = 200;

interface Link extends Place {
  /** Of the subject's change. */
  op: "i" | "d";
  value: string;
  json: string;
}

interface Holders extends Place {
  value: string;
  isBaseline: boolean;
  /** How many more times rows hold the value after the batch, or how often a baseline has it. */
  count: number;
}

/** A row's values. A short one, such as 7, means something only with its column. */
function valuesOf(row: string): RawBuilder<unknown> {
  return sql`(SELECT CASE WHEN octet_length(text) < 4 THEN name || '=' ELSE '' END || text AS value, leaf
    FROM jsonb_each(${sql.raw(row)}) columns(name, held),
      jsonb_path_query(held, 'strict $.** ? (@.type() == "string" || @.type() == "number")') leaf,
      LATERAL (SELECT archive.subject_text(leaf) OFFSET 0) texts(text)
    WHERE text NOT IN ('', ${REDACTED_TEXT}))`;
}

/** The versions in which a value that only the subject had passed to another row, or came from one. */
export async function movedRows(transaction: Transaction, tableId: number): Promise<Place[]> {
  const links = await rowsOf(
    transaction,
    sql<Link>`
     WITH own AS MATERIALIZED (
       SELECT DISTINCT e.batch_id, e.period, e.commit_id, e.op, value, leaf
       FROM erasing e JOIN archive.batches b ON b.id = e.batch_id, LATERAL ${valuesOf("coalesce(old_before, old_after)")} v
       WHERE e.op IN ('i', 'd') AND b.inserted > 0 AND b.deleted > 0),
     others AS MATERIALIZED (
       SELECT b.batch_id, value, array_agg(DISTINCT x.op) AS ops FROM (SELECT DISTINCT batch_id, period FROM own) b,
         LATERAL (SELECT * FROM archive.stored_changes WHERE (batch_id, period) = (b.batch_id, b.period) OFFSET 0) x,
         LATERAL ${valuesOf("coalesce(x.before, x.after)")} v
       WHERE x.op IN ('i', 'd') AND (value IN (SELECT value FROM own)) IS TRUE
         AND NOT EXISTS (SELECT FROM erasing e WHERE (e.batch_id, e.seq) = (x.batch_id, x.seq))
       GROUP BY 1, 2)
     SELECT c.generation, c.version, own.op::text, value, leaf::text AS json
     FROM own JOIN others USING (batch_id, value) JOIN archive.commits c ON c.id = own.commit_id
     WHERE own.op <> ALL (ops) ORDER BY 1, 2`,
  );
  if (links.length === 0) return [];
  const history = await otherHolders(transaction, tableId, links);
  const moved = links.filter(({ generation, version, op, value }) => {
    // The last version at which the subject held it, or the first.
    const at = op === "d" ? version - 1 : version;
    const until = (history.get(value) ?? []).filter((batch) => batch.generation === generation && batch.version <= at);
    return until.reduce((rows, { isBaseline, count }) => (isBaseline ? count : Math.max(0, rows + count)), 0) === 0;
  });
  const places = moved.map(({ generation, version }) => [`${generation} ${version}`, { generation, version }] as const);
  return [...new Map(places).values()];
}

/** How the rows that are not the subject's came to hold each value, oldest first. */
async function otherHolders(transaction: Transaction, tableId: number, links: Link[]): Promise<Map<string, Holders[]>> {
  const values = [...new Set(links.map(({ value }) => value))];
  const leaves = [...new Set(links.map(({ json }) => json))];
  const sought = `{"leaves":[${leaves.join()}]}`;
  const mayHoldOne =
    leaves.length > FEW_VALUES
      ? sql`true`
      : sql`jsonb_path_exists(jsonb_build_array(before, after), 'strict $.** ? (@ == $leaves[*])', ${sought}::text::jsonb, true)`;
  const batches = await rowsOf(
    transaction,
    sql<Holders>`
     SELECT value, c.generation, c.version, b.is_baseline AS "isBaseline", sum(sign)::integer AS count
     FROM archive.commits c JOIN archive.batches b ON b.commit_id = c.id,
       LATERAL (
         SELECT * FROM archive.stored_changes WHERE (batch_id, period) = (b.id, b.period) AND ${mayHoldOne} OFFSET 0) x
       LEFT JOIN erasing e ON (e.batch_id, e.seq) = (x.batch_id, x.seq),
       LATERAL (VALUES
         (CASE WHEN e.seq IS NOT NULL THEN e.before ELSE archive.whole_before(x.partial, x.before, x.after) END, -1),
         (CASE WHEN e.seq IS NOT NULL THEN e.after ELSE x.after END, 1)) sides(stored, sign),
       LATERAL ${valuesOf("stored")} v
     WHERE c.table_id = ${tableId} AND (value IN (SELECT jsonb_array_elements_text(${jsonb(values)}))) IS TRUE
     GROUP BY 1, 2, 3, 4 ORDER BY 2, 3, 4`,
  );
  const byValue = new Map<string, Holders[]>(values.map((value) => [value, []]));
  for (const batch of batches) byValue.get(batch.value)?.push(batch);
  return byValue;
}
