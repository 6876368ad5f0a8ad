// Masks and erasure on the archive that the release stored.
import { beforeAll, expect, test } from "@jest/globals";
import type { TestArchive } from "../support/archive.js";
import { RELEASED_RECEIPT, releasedArchive } from "../release/released-archive.js";

let archive: TestArchive;
beforeAll(async () => void (archive = await releasedArchive()));

test("where a released entry names the subject, erase does the rest, names the entry and exits 1", async () => {
  const [{ position }] = await archive.query("SELECT position FROM audit.ledger WHERE note LIKE 'erik@%'");
  const { code, stdout } = await archive.cli("erase", "tickets", "--key", "id=1", "--reason", "asked", "--yes");
  expect(stdout).toMatch(
    new RegExp(`erased values.*not whole:\\n  Ledger entry ${position} of tickets names the subject`, "s"),
  );
  expect(code).toBe(1);
  const found = await archive.cli("find", "erik@example.org", "tickets", "--format", "csv");
  expect(found.stdout.trim().split(/\r?\n/).slice(1)).toEqual(["tickets,(note),within,1,1,1,1"]);
  expect(await archive.cli("verify", ...RELEASED_RECEIPT)).toMatchObject({ code: 0 });
});
