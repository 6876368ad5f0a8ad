// What a superuser might do to the archive of the fixture thirteen-versions, as SQL.

const commit = (version: number) => `(SELECT id FROM archive.commits WHERE version = ${version})`;
const change = (version: number) => `batch_id = ${commit(version)}`;
const ownHash = "archive.values_hash(salt, key, before, after)";

/** Recomputes every entry from the rows as they now are. */
export const REBUILD = `DO $$
  DECLARE e archive.ledger; previous bytea;
  BEGIN
    UPDATE archive.ledger l SET detail = archive.batch_detail(b, c), digest = (archive.rows_digest(b.id, b.period)).digest
    FROM archive.commits c JOIN archive.batches b USING (id) WHERE l.kind = 'capture' AND l.version = c.version;
    FOR e IN SELECT * FROM archive.ledger ORDER BY position LOOP
      previous := archive.entry_hash(previous, (SELECT name FROM archive.tables), e);
      UPDATE archive.ledger SET hash = previous WHERE position = e.position;
    END LOOP;
  END $$`;

export const EDIT_A_VALUE = `UPDATE archive.changes SET after = after || '{"v": "forged"}' WHERE ${change(6)}`;

const dropVersion = (version: number) => `DELETE FROM archive.changes WHERE ${change(version)};
  DELETE FROM archive.batches WHERE id = ${commit(version)}; DELETE FROM archive.commits WHERE version = ${version}`;

/** Each with the version and the problem that `verify` names. The subject id=3 has been erased. */
export const SEEN_ALONE: [what: string, sql: string, version: number | null, problem: RegExp][] = [
  ["edit a value", EDIT_A_VALUE, 6, /change was altered/],
  ["edit an old value", `UPDATE archive.changes SET before = '{"v": "x"}' WHERE ${change(6)}`, 6, /change was altered/],
  ["edit a key", `UPDATE archive.changes SET key = '{"id": 99}' WHERE ${change(6)}`, 6, /change was altered/],
  ["file a change under another key", `UPDATE archive.changes SET key_number = 99 WHERE ${change(6)}`, 6, /hidden/],
  ["file a change under another table", `UPDATE archive.changes SET table_id = 0 WHERE ${change(6)}`, 6, /hidden/],
  ["edit an operation", `UPDATE archive.changes SET op = 's' WHERE ${change(4)}`, 4, /change was altered/],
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
  ["delete a change", `DELETE FROM archive.changes WHERE ${change(8)}`, 8, /added or removed/],
  [
    "add a change",
    `INSERT INTO archive.changes (batch_id, seq, table_id, period, op, partial, salt, after)
     SELECT batch_id, 2, table_id, period, op, partial, salt, after FROM archive.changes WHERE ${change(4)}`,
    4,
    /added or removed/,
  ],
  ["move a change", `UPDATE archive.changes SET batch_id = ${commit(9)}, seq = 2 WHERE ${change(7)}`, 7, /removed/],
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
    `UPDATE archive.changes SET sealed_hash = ${ownHash}, salt = NULL, key = NULL, before = NULL WHERE ${change(8)}`,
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
    `UPDATE archive.changes SET sealed_hash = ${ownHash}, before = NULL WHERE ${change(8)};
     INSERT INTO archive.erased SELECT (SELECT id FROM archive.erasures), batch_id, seq, ${ownHash}
     FROM archive.changes WHERE ${change(8)}`,
    null,
    /record of the erasure/,
  ],
  ["refill an erased change", `UPDATE archive.changes SET after = '{"id": 3}' WHERE ${change(3)}`, 3, /erasure left/],
  ["lift an erasure", "UPDATE archive.erasures SET subjects = '{}'", null, /record of the erasure/],
  ["cut off the ledger's end, and leave the rows", "DELETE FROM archive.ledger WHERE version = 12", 12, /no ledger/],
];

/** These leave an archive that agrees with itself. */
export const SEEN_BY_RECEIPT: [what: string, sql: string, problem: RegExp][] = [
  ["cut off the ledger's end", `${dropVersion(12)}; DELETE FROM archive.ledger WHERE version = 12`, /cut off/],
  ["rebuild the chain", `${EDIT_A_VALUE}; ${REBUILD}`, /rebuilt/],
  [
    "fake an erasure, and rebuild the chain",
    `UPDATE archive.changes SET key = NULL, key_number = NULL, before = NULL WHERE ${change(8)}; ${REBUILD}`,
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
