// The hashes are a stored format. Release 0.1.0 computed every value here, from the SQL in questions.py.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, test } from "@jest/globals";
import { arrayHash, LeafDigest, valuesHash } from "../../src/proof/ledger-hashes.js";
import { hashErasures } from "../../src/proof/recompute-stored.js";
import { structOf } from "../../src/model/schema.js";
import { flagSubjects, withoutSubjects } from "../../src/rows/withhold.js";
import { never, type TestArchive } from "../support/archive.js";
import { RELEASED_RECEIPT, releasedArchive, releasedFile } from "./released-archive.js";

const VECTORS: Record<string, { sql: string; value: string }> = JSON.parse(
  readFileSync(releasedFile("vectors.json"), "utf8"),
);
const released = (name: string) => VECTORS[name]!.value;
const SALT = "00112233-4455-6677-8899-aabbccddeeff";

let archive: TestArchive;
beforeAll(async () => void (archive = await releasedArchive()));

/** The release made a leaf from a row of its table, which had these columns. */
const fromColumns = (sql: string) =>
  sql.replace(
    /^encode\(archive\.change_leaf\(jsonb_populate_record\(NULL::archive\.changes, (.*)\)\), 'hex'\)$/s,
    `SELECT encode(archive.change_leaf(
       seq, op, paired_by, partial, changed_columns, sealed_hash, uuid_send(salt), key, before, after), 'hex')
     FROM jsonb_to_record($1) x(seq integer, op "char", paired_by "char", partial boolean, changed_columns text,
       sealed_hash bytea, salt uuid, key text, before jsonb, after jsonb)`,
  );

test.each(Object.entries(VECTORS))("in SQL: %s", async (_, { sql, value }) => {
  expect(await archive.query(`SELECT (${fromColumns(sql)})::text AS value`)).toEqual([{ value }]);
});

describe("the twins outside Postgres", () => {
  const change = ['{"id":7}', '{"v": 1.50}', '{"v": "é", "id": 7}'];

  test("json_hash", () => {
    expect(arrayHash(["1.50", '"é"', null, '{"c": 2, "bb": 1}'])).toBe(released("json_hash"));
  });

  test("values_hash", () => {
    expect(valuesHash(SALT, change)).toBe(released("values_hash"));
    expect(valuesHash(SALT, [null, null, null])).toBe(released("values_hash of nulls"));
  });

  test("a leaf", () => {
    const sha256 = (...parts: Buffer[]) => createHash("sha256").update(Buffer.concat(parts)).digest();
    const digest = new LeafDigest();
    digest.add('1 uk t ["v"]', valuesHash(SALT, change));
    expect(digest.finish()).toBe(sha256(sha256(), sha256(Buffer.from(released("leaf"), "hex"))).toString("hex"));
  });

  test("erasure_digest", async () => {
    const [{ id }] = await archive.query("SELECT id FROM archive.tables WHERE name = 'people'");
    const digests = await archive.database.transaction((transaction) => hashErasures(transaction, id));
    expect([...digests.values()].map((digest) => digest.finish())).toEqual([
      released("erasure_digest of a subject"),
      released("erasure_digest of a column"),
    ]);
  });

  test("subject_digest", async () => {
    const types = ["decimal(4,2)", "string", "timestamp_ntz", "string"];
    const marked = flagSubjects(
      {
        schema: structOf(types.map((type, place) => ({ name: `column_${place}`, type }))),
        query: `SELECT 0 AS version, 1 AS n, NULL AS row_id, c0::DECIMAL(4,2) AS c0, 'Zoë' AS c1, TIMESTAMP '2026-03-01' AS c2, NULL::VARCHAR AS c3
          FROM (VALUES (7.50), (7.51)) ids(c0)`,
      },
      [{ places: [0, 1, 2, 3], hashed: [], salt: SALT, digests: [released("subject_digest")] }],
    );
    const kept = await archive.context.engine.withWorkspace(never, (workspace) =>
      workspace.query(`SELECT c0::VARCHAR AS id FROM (${withoutSubjects(marked).query})`),
    );
    expect(kept).toEqual([{ id: "7.51" }]);
  });

  test("commit_hash, batch_detail and entry_hash give the release's chains", async () => {
    expect(await archive.cli("verify", ...RELEASED_RECEIPT)).toMatchObject({ code: 0 });
  });
});
