import { createHash } from "node:crypto";
import { readdirSync } from "node:fs";
import { beforeAll, expect, test } from "@jest/globals";
import { migrate } from "../../src/archive/database/migrate.js";
import { DEFINITION_FILES, definitions, REVISION } from "../../src/archive/sql/index.js";
import { createArchive, type TestArchive } from "../support/archive.js";

/** Of each revision, in order. Add one; never change one that has been released. */
const DIGESTS = ["a1d6db81b10fb367"];

let archive: TestArchive;
beforeAll(async () => {
  archive = await createArchive();
});

test("the views and functions do not change without a new revision", async () => {
  const digest = createHash("sha256").update((await definitions()).replaceAll("\r\n", "\n"));
  expect({ revision: REVISION, digest: digest.digest("hex").slice(0, 16) }).toEqual({
    revision: DIGESTS.length,
    digest: DIGESTS.at(-1),
  });
});

test("every file is applied, once, and none cascades", async () => {
  const files = readdirSync("src/archive/sql", { recursive: true, encoding: "utf8" }).filter((f) => f.endsWith(".sql"));
  expect(DEFINITION_FILES.toSorted()).toEqual(files.map((file) => file.replaceAll("\\", "/")).sort());
  expect(await definitions()).not.toMatch(/\bCASCADE\b/i);
});

const REPLACE =
  "CREATE OR REPLACE FUNCTION audit.mask_key_check(name text) RETURNS text LANGUAGE sql RETURN 'replaced'";
const isReplaced = async () =>
  (await archive.query("SELECT pg_get_functiondef('audit.mask_key_check'::regproc) AS d"))[0].d.includes("replaced");

test("a later revision is left alone, and an earlier one is replaced under a user's own view", async () => {
  await archive.query("CREATE VIEW public.mine AS SELECT * FROM audit.changes");
  await archive.query(REPLACE);
  await archive.query("UPDATE archive.definitions SET revision = $1", REVISION + 1);
  expect(await migrate(archive.database)).toEqual([]);
  expect(await isReplaced()).toBe(true);

  await archive.query("UPDATE archive.definitions SET revision = $1", REVISION - 1);
  expect(await migrate(archive.database)).toEqual([`definitions ${REVISION}`]);
  expect(await isReplaced()).toBe(false);
  expect(await archive.query("SELECT * FROM public.mine")).toEqual([]);
  expect(await migrate(archive.database)).toEqual([]);
});
