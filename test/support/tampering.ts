// What a superuser might do to the archive of the fixture thirteen-versions, as SQL.
import { expect } from "@jest/globals";
import type { Transaction } from "../../src/archive/database/database.js";
import { commitsOf } from "../../src/archive/recording/commits.js";
import { recordGaps } from "../../src/archive/recording/history.js";
import { waiveRescue } from "../../src/archive/service/vacuum-safety.js";
import { poll as pollTable } from "../../src/capture/poll.js";
import type { Guarded } from "./subjects.js";
import { never } from "./archive.js";

/** What `look` sees after `sql`, which runs past the triggers and is then rolled back. */
export async function rolledBack<T>(t: Guarded, sql: string, look: (transaction: Transaction) => Promise<T>) {
  const undo = new Error("undo");
  let seen: T;
  await t.archive.database
    .transaction(async (transaction) => {
      await transaction.script(`SET LOCAL session_replication_role = replica; SET LOCAL jit = off; ${sql}`);
      seen = await look(transaction);
      throw undo;
    })
    .catch((error: unknown) => {
      if (error !== undo) throw error;
    });
  return seen!;
}

/** Leaves the versions up to this one pending. */
export async function poll(t: Guarded, version: number) {
  t.table.advance(version);
  expect((await pollTable(t.archive.context, await t.archived(), never)).error).toBeNull();
}

/** Skips this version, and makes the next a gap that is waived. Both entries have a note, and a baseline follows. */
export async function skipAndWaive(t: Guarded, version: number) {
  const { database } = t.archive;
  await poll(t, version + 1);
  const [skipped, waived] = await commitsOf(database, await t.archived(), { from: version });
  await recordGaps(database, [skipped!.id], "skipped", "Its files are lost.");
  await recordGaps(database, [waived!.id], "retention", "Time travel was refused.");
  expect(await waiveRescue(database, [waived!.id], "Not needed.")).toBe(1);
  await t.sync();
}

const commit = (version: number) => `(SELECT id FROM archive.commits WHERE version = ${version})`;
const change = (version: number) => `batch_id = ${commit(version)}`;
const ownHash = "(SELECT archive.values_hash(salt, key, before, after) FROM archive.salted_changes(blocks))";
/** Alters the block of a version, which has one change. */
const alter = (version: number, columns: string) => `UPDATE archive.blocks SET ${columns} WHERE ${change(version)}`;
const WRITTEN_SALT = "seed = NULL, salts = substr(archive.salts_of(blocks), 1, 16)";

/** Recomputes every entry from the rows as they now are. */
export const REBUILD = `DO $$
  DECLARE e archive.ledger; previous bytea;
  BEGIN
    UPDATE archive.ledger l
    SET detail = detail || archive.batch_detail(b, c), digest = (archive.rows_digest(b.id, b.period)).digest
    FROM archive.commits c JOIN archive.batches b USING (id) WHERE l.kind = 'capture' AND l.version = c.version;
    FOR e IN SELECT * FROM archive.ledger ORDER BY position LOOP
      previous := archive.entry_hash(previous, (SELECT name FROM archive.tables), e);
      UPDATE archive.ledger SET hash = previous WHERE position = e.position;
    END LOOP;
  END $$`;

export const EDIT_A_VALUE = alter(6, `after[1] = after[1] || '{"v": "forged"}'`);

const dropVersion = (version: number) => `DELETE FROM archive.blocks WHERE ${change(version)};
  DELETE FROM archive.batches WHERE id = ${commit(version)}; DELETE FROM archive.commits WHERE version = ${version}`;

/** Adds an entry as a superuser would, with a right hash. */
export const append = (kind: string, detail: string, version = "NULL", digest = "NULL") => `DO $$
  DECLARE e archive.ledger := (SELECT l FROM archive.ledger l ORDER BY position DESC LIMIT 1);
  BEGIN
    SELECT e.position + 1, '${kind}', ${version}, ${detail}, ${digest}
    INTO e.position, e.kind, e.version, e.detail, e.digest;
    e.hash := archive.entry_hash(e.hash, (SELECT name FROM archive.tables), e);
    INSERT INTO archive.ledger SELECT (e).*;
  END $$`;

const LAST_SETTINGS = "(SELECT detail FROM archive.ledger WHERE kind = 'settings' ORDER BY position DESC LIMIT 1)";

/** Gives the table these settings, and puts them in the ledger. */
export const setOnRecord = (settings: string) =>
  `UPDATE archive.tables SET settings = settings || '${settings}'; ${append("settings", `${LAST_SETTINGS} || '${settings}'`)}`;

/** Each with the version and the problem that `verify` names. The subjects id=3 and id=7 have been erased. */
export const SEEN_ALONE: [what: string, sql: string, version: number | null, problem: RegExp][] = [
  ["edit a value", EDIT_A_VALUE, 6, /change was altered/],
  ["edit an old value", alter(6, `before[1] = '{"v": "x"}'`), 6, /change was altered/],
  ["edit a key", alter(6, `keys[1] = '{"id": 99}'`), 6, /change was altered/],
  ["file a change under another key", alter(6, "slots = '{99}'"), 6, /hidden/],
  ["file a change under no key", alter(6, "slots = NULL"), 6, /hidden/],
  ["file a change under another table", alter(6, "table_id = 0"), 6, /hidden/],
  ["file an erased change under its key", alter(3, `slots = archive.slots_of(1, ARRAY['{"id":3}'])`), 3, /hidden/],
  ["edit an operation", alter(4, "ops = '{s}'"), 4, /change was altered/],
  ["give a block another seed", alter(6, "seed = gen_random_uuid()"), 6, /change was altered/],
  ["keep a first salt behind an erased block's own", alter(3, "salts = salts || sha256('')"), 3, /salts/],
  ["keep salts beside a seed", alter(6, "salts = sha256('')"), 6, /salts/],
  ["edit a user name", "UPDATE archive.commits SET user_name = 'x' WHERE version = 6", 6, /who, when/],
  [
    "edit a time",
    "UPDATE archive.commits SET committed_at = committed_at + '1 microsecond' WHERE version = 6",
    6,
    /who, when/,
  ],
  ["edit the parameters", "UPDATE archive.commits SET parameters = '{}' WHERE version = 6", 6, /who, when/],
  ["edit a count", `UPDATE archive.batches SET updated = 0 WHERE id = ${commit(6)}`, 6, /counts/],
  ["edit a schema", `UPDATE archive.schemas SET definition = definition || '{"x": 1}'`, 0, /schema/],
  ["edit a ledger entry", "UPDATE archive.ledger SET recorded_by = 'x' WHERE version = 6", 6, /entry was altered/],
  ["delete a change", `DELETE FROM archive.blocks WHERE ${change(8)}`, 8, /added or removed/],
  [
    "add a change",
    alter(4, "ops = ops || ops, partial = partial || partial, after = after || after"),
    4,
    /added or removed/,
  ],
  ["add a row that has no operation", alter(4, "after = after || after"), 4, /added or removed/],
  [
    "add a block",
    `INSERT INTO archive.blocks (batch_id, first_seq, table_id, period, ops, partial, after)
     SELECT batch_id, 20001, table_id, period, ops, partial, after FROM archive.blocks WHERE ${change(4)}`,
    4,
    /added or removed/,
  ],
  ["move a change", alter(7, `batch_id = ${commit(9)}, first_seq = 2`), 7, /removed/],
  ["drop a commit", dropVersion(7), 7, /commit is missing/],
  ["drop a commit and its entry", `${dropVersion(7)}; DELETE FROM archive.ledger WHERE version = 7`, 8, /missing/],
  [
    "call a capture a gap",
    "UPDATE archive.commits SET status = 'gap', gap_reason = 'vacuumed' WHERE version = 6",
    6,
    /status/,
  ],
  [
    "fake an erasure",
    alter(8, `sealed_hashes = ARRAY[${ownHash}], ${WRITTEN_SALT}, keys = NULL, slots = NULL, before = NULL`),
    8,
    /erased with no record/,
  ],
  [
    "fake the erasure of a commit's parameters",
    `UPDATE archive.commits SET sealed_hash = archive.values_hash(salt, to_jsonb(user_metadata)::text, parameters, raw),
       parameters = NULL WHERE version = 8`,
    8,
    /erased with no record/,
  ],
  [
    "slip a change into a real erasure",
    `${alter(8, `sealed_hashes = ARRAY[${ownHash}], ${WRITTEN_SALT}, before = NULL`)};
     INSERT INTO archive.erased SELECT (SELECT min(id) FROM archive.erasures), batch_id, first_seq, ${ownHash}
     FROM archive.blocks WHERE ${change(8)}`,
    null,
    /record of the erasure/,
  ],
  ["refill an erased change", alter(3, `after[1] = '{"id": 3}'`), 3, /erasure left/],
  ["lift an erasure", "UPDATE archive.erasures SET subjects = '{}'", null, /record of the erasure/],
  [
    "put an erased change back, with its first salt",
    `DELETE FROM archive.blocks WHERE ${change(3)}; INSERT INTO archive.blocks SELECT * FROM public.first_blocks WHERE ${change(3)}`,
    3,
    /put back/,
  ],
  [
    "put an erased commit's text back, with its first salt",
    `UPDATE archive.commits c SET (salt, sealed_hash, parameters, raw, user_metadata) = (
       SELECT salt, NULL::bytea, parameters, raw, user_metadata FROM public.first_commits WHERE id = c.id) WHERE version = 11`,
    11,
    /put back/,
  ],
  ["hide versions from history", "UPDATE archive.layout_starts SET table_id = 0", 0, /layout/],
  ["start a layout at a batch of no version", "INSERT INTO archive.layout_starts VALUES (1, 999)", null, /layout/],
  ["file a schema under another's hash", "UPDATE archive.schemas SET hash = sha256(hash)", 0, /schema/],
  [
    "move a commit to the same day BC, which prints alike",
    "UPDATE archive.commits SET committed_at = (committed_at::text || ' BC')::timestamptz WHERE version = 6",
    6,
    /hashes alike/,
  ],
  ["blank an operation, and keep its letter beside it", alter(4, `ops = '{""}', paired_by = ops`), 4, /hidden/],
  [
    "give a batch a plan of JSON's null",
    `UPDATE archive.batches SET carry = 'null' WHERE id = ${commit(0)}`,
    0,
    /alike/,
  ],
  [
    "pass a batch off as a pending version's",
    `INSERT INTO archive.commits (id, table_id, generation, version) VALUES (999, 1, 1, 13);
     INSERT INTO archive.batches (id, commit_id, rows, seq_offset, period, is_baseline, is_complete, method, key_columns)
     VALUES (999, 998, 0, 0, 0, true, true, 'files', '{}')`,
    13,
    /another version/,
  ],
  ["invent a generation", "INSERT INTO archive.generations VALUES (1, 2, 5, 5)", 5, /generation has no ledger/],
  ["call later gaps older than the archive", "UPDATE archive.generations SET enrolled_version = 99", 0, /enrolled/],
  ["empty the masks", `UPDATE archive.tables SET settings = settings || '{"mask": {}}'`, null, /settings/],
  [
    "list a mask as lifted",
    `UPDATE archive.tables SET settings = settings || '{"lifted": ["*secret"]}'`,
    null,
    /settings/,
  ],
  ["set a time zone", `UPDATE archive.tables SET settings = settings || '{"writerTimeZone": "CET"}'`, null, /settings/],
  ["take a mask off, on the record", setOnRecord('{"mask": {}}'), null, /no unmask/],
  ["weaken a mask, on the record", setOnRecord('{"mask": {"*secret": "hash"}}'), null, /no unmask/],
  ["list a mask as lifted, on the record", setOnRecord('{"lifted": ["*secret"]}'), null, /no unmask/],
  ["change the key that diff pairs by", "UPDATE archive.tables SET key_columns = '{v}'", null, /key/],
  ["call a watched span skipped", "UPDATE archive.coverage SET state = 'skipped'", null, /watched/],
  ["end the watched span", "UPDATE archive.coverage SET ended_at = now()", null, /watched/],
  ["remove the watched span", "DELETE FROM archive.coverage", null, /watched/],
  [
    "add a note to an entry that has none",
    "INSERT INTO archive.notes VALUES (1, 1, gen_random_uuid(), 'x')",
    null,
    /note/,
  ],
  ["add an entry whose note is missing", append("unmask", `'{"note": "00"}'`), null, /note/],
  ["waive a gap in another's name", append("waiver", `'{"waived_by": "ann"}'`, "6"), 6, /waiver/],
  ["cut off the ledger's end, and leave the rows", "DELETE FROM archive.ledger WHERE version = 12", 12, /no ledger/],
];

/** These leave an archive that agrees with itself. */
export const SEEN_BY_RECEIPT: [what: string, sql: string, problem: RegExp][] = [
  ["cut off the ledger's end", `${dropVersion(12)}; DELETE FROM archive.ledger WHERE version = 12`, /cut off/],
  ["rebuild the chain", `${EDIT_A_VALUE}; ${REBUILD}`, /rebuilt/],
  [
    "fake an erasure, and rebuild the chain",
    `${alter(8, "keys = NULL, slots = NULL, before = NULL")}; ${REBUILD}`,
    /rebuilt/,
  ],
  [
    "edit a value, and replace audit.verify",
    `${EDIT_A_VALUE}; CREATE OR REPLACE FUNCTION audit.verify(name text)
     RETURNS TABLE ("position" bigint, generation integer, version bigint, problem text)
     LANGUAGE plpgsql AS 'BEGIN END'`,
    /change was altered/,
  ],
  [
    "edit a value, and replace the hash function",
    `${EDIT_A_VALUE}; CREATE OR REPLACE FUNCTION archive.rows_digest(batch bigint, in_period smallint, OUT digest bytea, OUT rows bigint)
     LANGUAGE sql AS 'SELECT digest, (detail -> ''rows'')::bigint FROM archive.ledger JOIN archive.commits c USING (version)
       WHERE kind = ''capture'' AND c.id = batch'`,
    /change was altered/,
  ],
  [
    "replace a view",
    `DO $$ BEGIN EXECUTE format('CREATE OR REPLACE VIEW audit.changes AS SELECT * FROM (%s) v WHERE version <> 8',
       rtrim(pg_get_viewdef('audit.changes'), ';')); END $$`,
    /view was replaced/,
  ],
];
