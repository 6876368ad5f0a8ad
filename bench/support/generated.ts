// A large archive, made inside Postgres in its own tables, with no ledger entries for its changes.
import type { Database } from "../../src/archive/database/database.js";
import { insertBlocks } from "./blocks.js";

const COLUMNS = { id: "long", name: "string", city: "string", quantity: "integer", price: "decimal(9,2)" };
const SCHEMA = { type: "struct", fields: Object.entries(COLUMNS).map(([name, type]) => ({ name, type })) };
const AT_ONCE = 2000;
const SETTINGS = { automation: ["svc-*"], maxLagSeconds: 86_400 };

export interface Shape {
  tables: number;
  commits: number;
  /** Of each commit by automation. */
  changes: number;
  /** One commit in this many is a person's, with one change. */
  manualEvery: number;
}

/** 10M changes. */
export const LARGE: Shape = { tables: 300, commits: 336, changes: 100, manualEvery: 168 };

/** Tables t1, t2… A table's first ten commits insert rows, and the rest update them, one commit a minute up to now. */
export async function generate(database: Database, { tables, commits, changes, manualEvery }: Shape) {
  const run = (script: string) => database.transaction((transaction) => transaction.script(script));
  await run(`
    INSERT INTO archive.tables (name, location, source, settings, description, key_columns, last_polled_at, source_version)
    SELECT 't' || n, 'generated', 'storage', '${JSON.stringify(SETTINGS)}', '{"schema": ${JSON.stringify(SCHEMA)}}', '{id}', now(), ${commits - 1}
    FROM generate_series(1, ${tables}) n;
    INSERT INTO archive.generations SELECT id, 1, 0, 0 FROM archive.tables;
    SELECT archive.schema_id('${JSON.stringify(SCHEMA)}'), archive.open_partition(1)`);
  const parts = Math.ceil(commits / AT_ONCE);
  for (let part = 0; part < tables * parts; part++) {
    const [table, first] = [1 + Math.floor(part / parts), AT_ONCE * (part % parts)];
    const versions = `(
      SELECT v, ${table * commits}::bigint + v AS id, is_manual, CASE WHEN is_manual THEN 1 ELSE ${changes} END AS rows
      FROM generate_series(${first}, ${Math.min(first + AT_ONCE, commits) - 1}) v, LATERAL (SELECT v % ${manualEvery} = ${manualEvery - 1}) m(is_manual)) versions`;
    await run(`
      INSERT INTO archive.commits (id, version, table_id, generation, committed_at, user_name, operation, status, settled_at)
      SELECT id, v, ${table}, 1, now() - (${commits} - v) * interval '1 minute',
        CASE WHEN is_manual THEN 'ann@example.com' ELSE 'svc-dbt' END, 'MERGE', 'captured', now() FROM ${versions};
      ${insertBlocks(
        table,
        `SELECT id AS batch_id, seq, v % 10 * ${changes} + seq AS id, v AS quantity, v >= 10 AS is_update
         FROM ${versions}, generate_series(1, rows) seq`,
      )};
      INSERT INTO archive.batches (id, commit_id, rows, seq_offset, inserted, updated, deleted, before_schema, after_schema,
        period, is_baseline, is_complete, method, key_columns)
      SELECT id, id, rows, 0, CASE WHEN v < 10 THEN rows ELSE 0 END, CASE WHEN v < 10 THEN 0 ELSE rows END, 0, 1, 1,
        (SELECT archive.open_partition(1)), false, true, 'files', '{id}' FROM ${versions}`);
  }
  await run("ANALYZE");
}
