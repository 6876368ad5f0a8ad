// What the guards refuse a writer's role, with every trigger on.
import { randomUUID } from "node:crypto";
import { beforeAll, expect, test } from "@jest/globals";
import { type Guarded, useGuarded } from "../support/subjects.js";
import { poll, skipAndWaive } from "../support/tampering.js";

const WRITER = `writer_${randomUUID().slice(0, 8)}`;
const watch = useGuarded();
let t: Guarded;

/** Versions 0 to 6 are captured, 7 is skipped, 8 is a waived gap, 9 a gap that is not, and 10 is pending. */
beforeAll(async () => {
  t = watch("thirteen-versions", { key: ["id"], mask: { "*secret": "hash" } }, 6);
  await t.syncCleanly();
  await skipAndWaive(t, 7);
  await poll(t, 10);
  await t.archive.query(`SELECT FROM archive.record_gaps(ARRAY[${commit(9)}], 'retention', 'Refused.')`);
  await t.archive.query(`CREATE ROLE ${WRITER}`);
  await t.archive.query("SELECT audit.grant_writer($1)", WRITER);
});

const asWriter = (sql: string) =>
  t.archive.database.transaction((transaction) => transaction.script(`SET LOCAL ROLE ${WRITER}; ${sql}`));

function commit(version: number) {
  return `(SELECT id FROM archive.commits WHERE version = ${version})`;
}

const row = (batch: string, seq: number | string) =>
  `INSERT INTO archive.blocks (batch_id, first_seq, table_id, period, ops, partial, after)
   VALUES (${batch}, ${seq}, 1, archive.open_partition(1), '{i}', '{f}', ARRAY['{"id": 99}'::jsonb])`;

const record = (id: string, commitId: string, rows: number, isBaseline = false) =>
  `SELECT archive.record_batches(
     jsonb_build_object('period', archive.open_partition(1), 'method', 'files', 'key_columns', '[]'::jsonb, 'is_baseline', ${isBaseline}),
     jsonb_build_array(jsonb_build_object('id', ${id}, 'commit_id', ${commitId}, 'rows', ${rows}, 'is_complete', true)), '{}')`;

const entry = (kind: string, detail: string, version = "NULL") =>
  `INSERT INTO archive.ledger (table_id, generation, version, kind, detail) VALUES (1, 1, ${version}, '${kind}', ${detail})`;

const noted = (kind: string, version: number | null, detail = "{}") =>
  `SELECT archive.add_noted_entry(1, 1, ${version}, '${kind}', '${detail}', 'why')`;

const settings = (more: string) => `(archive.last_settings(1)).detail || '${more}'`;
const setSettings = (more: string) => `UPDATE archive.tables SET settings = settings || '${more}'`;

test.each([
  ["a row in a recorded batch", row(commit(4), 2), /takes no more rows/],
  [
    "a row in a recorded batch, after one in an open batch",
    `${row(commit(10), 1)}; ${row(commit(4), 2)}`,
    /no more rows/,
  ],
  [
    "a row in a batch that it has just recorded",
    `${row(commit(10), 1)}; ${record(commit(10), commit(10), 1)}; ${row(commit(10), 2)}`,
    /no more rows/,
  ],
  ["a row of a batch that is never recorded", row(commit(10), 7), /was not recorded/],
  [
    "the same, after a first try that was rolled back",
    `SAVEPOINT s; ${row(commit(10), 1)}; ROLLBACK TO s; ${row(commit(10), 1)}`,
    /was not recorded/,
  ],
  [
    "a block with a seed of its choosing",
    row(commit(10), 1).replace("after)", "after, seed)").replace(/\)$/, ", gen_random_uuid())"),
    /permission denied/,
  ],
  ["an expiry", "SELECT archive.expire(1, NULL, NULL, 'why', true)", /permission denied/],
  ["a cut of its own", "SELECT archive.remove_through(1, '{1, 3, 0}')", /permission denied/],
  ...["expiry", "forget", "resume", "hold", "release"].map((kind): [string, string, RegExp] => [
    `an entry of the kind ${kind}`,
    noted(kind, 3),
    /only the archive's owner/,
  ]),
  [
    "a row in a batch that it has recorded, from a statement that was prepared before",
    `PREPARE add (integer) AS ${row(commit(10), "$1")};
     SET LOCAL plan_cache_mode = force_generic_plan;
     EXECUTE add (1); ${record(commit(10), commit(10), 1)}; EXECUTE add (2)`,
    /no more rows/,
  ],
  ["closing a batch that it has not recorded", "DELETE FROM archive.open_batches", /permission denied/],
  ["a batch with no entry", "INSERT INTO archive.batches SELECT * FROM archive.batches", /permission denied/],
  ["a second diff of a version", record("nextval('archive.batch_ids')", commit(4), 0), /its commit's id/],
  ["a baseline under a gap's id", record(commit(7), commit(4), 0, true), /id of its own/],
  ["a baseline under a coming commit's id", record("99999", commit(4), 0, true), /id of its own/],
  [
    "a version that is settled with no entry",
    "UPDATE archive.commits SET status = 'captured', settled_at = now() WHERE version = 10",
    /permission denied/,
  ],
  [
    "a version that is born settled",
    "INSERT INTO archive.commits (table_id, generation, version, status, settled_at) VALUES (1, 1, 11, 'captured', now())",
    /permission denied/,
  ],
  ["a schema under another's hash", "INSERT INTO archive.schemas (hash, definition) VALUES ('x', '{}')", /own hash/],
  ...["capture", "baseline", "gap", "erasure", "unmask", "table", "coverage"].map((kind): [string, string, RegExp] => [
    `an entry of the kind ${kind}`,
    entry(kind, "'{}'", "10"),
    /only the archive's owner/,
  ]),
  ["an unmask entry with a note", noted("unmask", null), /only the archive's owner/],
  ["who and when for a gap that had them", entry("gap", `'{"recovered": "x"}'`, "7"), /who and when once/],
  ["a second start of a generation", entry("generation", "'{}'", "0"), /begins once/],
  [
    "a generation that is not stored",
    "INSERT INTO archive.ledger (table_id, generation, version, kind, detail) VALUES (1, 2, 0, 'generation', '{}')",
    /is not stored/,
  ],
  ["a waiver in another's name", noted("waiver", 9, '{"waived_by": "ann"}'), /waived once/],
  ["a waiver at another time", noted("waiver", 9, '{"waived_at": "2020-01-01"}'), /waived once/],
  ["a second waiver", noted("waiver", 8), /waived once/],
  ["a waiver of a captured version", noted("waiver", 4), /waived once/],
  ["a waiver whose note is missing", entry("waiver", `'{"note": "00"}'`, "9"), /is not stored/],
  ["a note of an entry that has none", "INSERT INTO archive.notes VALUES (1, 1, gen_random_uuid(), 'x')", /hash is in/],
  ["emptying the masks", setSettings('{"mask": {}}'), /ledger entry|unmask/],
  [
    "emptying the masks, on the record",
    `${entry("settings", settings('{"mask": {}}'))}; ${setSettings('{"mask": {}}')}`,
    /unmask/,
  ],
  ["a setting off the record", setSettings('{"capture": "commits"}'), /only with a ledger entry/],
  ["a settings entry that is not true", entry("settings", settings('{"capture": "commits"}')), /is not stored/],
  ["another location", "UPDATE archive.tables SET location = '/elsewhere'", /only with a ledger entry/],
  ["another key", "UPDATE archive.tables SET key_columns = '{v}'", /configured one/],
  ["another mask key", "UPDATE archive.tables SET mask_key_check = NULL", /mask key/],
  ["another generation", "UPDATE archive.tables SET generation = 2", /last that began/],
  ["a run of verify at a time of its choice", "INSERT INTO archive.verify_runs (finished_at) VALUES (now())", /denied/],
])("a writer is refused %s", async (_, sql, refusal) => {
  await expect(asWriter(sql)).rejects.toMatchObject({ kind: "permission", message: expect.stringMatching(refusal) });
});

test("a writer may do the same things properly, and each is on the record under its name", async () => {
  const stricter = '{"mask": {"*secret": "redact"}}';
  await asWriter(`${row(commit(10), 1)}; ${record(commit(10), commit(10), 1)}; ${noted("waiver", 9)};
    ${entry("settings", settings(stricter))}; ${setSettings(stricter)};
    SELECT archive.record_coverage(name, location, 'removed', 'It left the config.', '{}') FROM archive.tables;
    UPDATE archive.tables SET description = description || '{"logRetentionSeconds": 1}'`);
  const added = (await t.ledger()).filter(({ recorded_by }) => recorded_by === WRITER);
  expect(added.map(({ kind }) => kind)).toEqual(["capture", "waiver", "settings", "coverage", "table"]);
  await t.expectVerified();
});

test("the owner may take a mask off directly after an unmask entry", async () => {
  await t.archive.database.transaction((transaction) =>
    transaction.script(
      `${noted("unmask", null)}; ${setSettings('{"mask": {}}')}; ${entry("settings", settings('{"mask": {}}'))}`,
    ),
  );
  await t.expectVerified();
});
