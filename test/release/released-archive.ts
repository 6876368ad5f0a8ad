// The archive that release 0.1.0 stored from recipe.py, which says what each of its tables holds.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import type { Database } from "../../src/archive/database/database.js";
import { createArchive } from "../support/archive.js";

export const releasedFile = (name: string) => fileURLToPath(new URL(`0.1.0/${name}`, import.meta.url));

export const RELEASED_MASK_KEY = "0123456789abcdef".repeat(4);

/** The reader was granted `order_lines`. */
export const RELEASED_ROLES = { writer: "released_writer", reader: "released_reader", monitor: "released_monitor" };

/** The flags with which `verify` checks the release's receipt. */
export const RELEASED_RECEIPT = [
  "--receipt",
  releasedFile("receipt.json"),
  "--public-key",
  releasedFile("public-key.pem"),
];

/** Roles belong to the server, so another test may be making them at the same moment. */
export async function createReleasedRoles(database: Database) {
  for (const role of Object.values(RELEASED_ROLES)) {
    await database.query(
      `DO $$ BEGIN CREATE ROLE ${role} LOGIN; EXCEPTION WHEN duplicate_object OR unique_violation THEN END $$`,
    );
  }
}

/** Fills an empty database, and leaves it as the release did. */
export async function loadRelease(database: Database) {
  await createReleasedRoles(database);
  const dump = gunzipSync(readFileSync(releasedFile("archive.sql.gz"))).toString();
  await database.transaction((transaction) => transaction.script(`${dump}; RESET ALL`));
}

/** A test archive that the release filled, and this build has upgraded. */
export function releasedArchive(extraEnv: NodeJS.ProcessEnv = {}) {
  return createArchive({ DELTA_AUDIT_MASK_KEY: RELEASED_MASK_KEY, ...extraEnv }, loadRelease);
}
