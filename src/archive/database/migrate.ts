import { getMigrations, migrationNames } from "../../../migrations/index.js";
import { AuditError } from "../../model/errors.js";
import { definitions, REVISION } from "../sql/index.js";
import { accessOf } from "./access.js";
import { OWN_SEARCH_PATH } from "./cursor.js";
import type { Database, Queryable, Transaction } from "./database.js";
import { PostgresError } from "./errors.js";
import { onlyRow, rowsOf, valueOf } from "./expressions.js";
import { Migrator, sql } from "./kysely.js";
import {
  dropReleasedChanges,
  hasReleasedChanges,
  type MoveOptions,
  type MoveProgress,
  moveReleasedChanges,
} from "./released-changes.js";

/** A migration that older builds can't work beside has a name that ends so. They run on past any other. */
const BREAKING = "_breaking";
/** As `audit.migrations` lists the views and functions. */
const DEFINITIONS = `definitions ${REVISION}`;
const REVISION_ROW = /^definitions (\d+)$/;

/**
 * Brings the schema up to date, and returns the migrations that it applied. That is one transaction, unless an archive
 * of release 0.1.0 has changes to move: it then counts as out of date until the last of them is moved.
 */
export async function migrate(database: Database, options: MoveOptions = {}, signal?: AbortSignal): Promise<string[]> {
  if ((await missingMigrations(database)).length === 0) return [];
  const applied = new Set<string>();
  try {
    for (;;) {
      const progress = await database.transaction((transaction) => step(transaction, options, applied), signal);
      if (progress === "done") return [...applied];
      if (progress) options.onProgress?.(progress);
    }
  } catch (error) {
    throw error instanceof PostgresError && error.sqlState === "42501" ? mayNotMigrate(error.postgresMessage) : error;
  }
}

async function step(
  transaction: Transaction,
  options: MoveOptions,
  applied: Set<string>,
): Promise<MoveProgress | null | "done"> {
  await valueOf(transaction, sql`pg_advisory_xact_lock(hashtext('delta-audit migrate'), 0)`);
  // A view is bound to the functions and operators that are found when it is made.
  await transaction.script(OWN_SEARCH_PATH);
  await assertSuitable(transaction);
  const missing = await missingMigrations(transaction);
  if (missing.length === 0) return "done";
  if (!(await accessOf(transaction)).mayMigrate) throw mayNotMigrate();
  for (const name of missing) applied.add(name);
  if (missing.some((name) => name !== DEFINITIONS)) await runMigrations(transaction);
  if (!missing.includes(DEFINITIONS)) return "done";

  const define = async (): Promise<unknown> => transaction.script(await definitions());
  if (await hasReleasedChanges(transaction)) return moveReleasedChanges(transaction, define, options.changesInAStep);
  await define();
  await dropReleasedChanges(transaction);
  await transaction.db.updateTable("archive.definitions").set({ revision: REVISION }).execute();
  return "done";
}

function mayNotMigrate(why = "it does not own the archive"): AuditError {
  return new AuditError(
    "permission",
    `The archive's schema needs migrating, and this user may not do it (${why}). Run "delta-audit migrate" as the database's owner.`,
  );
}

/** For commands that only read. */
export async function assertMigrated(database: Queryable): Promise<void> {
  if ((await missingMigrations(database)).length === 0) return;
  throw new AuditError("archive", 'The archive\'s schema is missing or out of date. Run "delta-audit migrate" first.');
}

async function appliedMigrations(database: Queryable): Promise<string[]> {
  // Readers may see only the view, and the first migrations come before it.
  const [list] = await rowsOf(
    database,
    sql<{ schema: "audit" | "archive" }>`
     SELECT nspname AS schema FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
     WHERE relname = 'migrations' AND nspname IN ('audit', 'archive') ORDER BY nspname = 'archive' LIMIT 1`,
  );
  const rows = list
    ? await database.db
        .selectFrom(`${list.schema}.migrations`)
        .select(sql<string>`name`.as("name"))
        .execute()
    : [];
  return rows.map(({ name }) => name);
}

/** Views and functions come last. A newer build's are left as they are. */
export async function missingMigrations(database: Queryable): Promise<string[]> {
  const applied = await appliedMigrations(database);
  const known = await migrationNames();
  const breaking = applied.find((name) => name.endsWith(BREAKING) && !known.includes(name));
  if (breaking) {
    throw new AuditError(
      "unsupported",
      `A newer delta-audit has migrated this archive (${breaking}). Upgrade this one.`,
    );
  }
  const revision = Number(applied.map((name) => REVISION_ROW.exec(name)?.[1]).find(Boolean) ?? 0);
  return [...known.filter((name) => !applied.includes(name)), ...(revision < REVISION ? [DEFINITIONS] : [])];
}

/** Returns the server's major version. */
export async function assertSuitable(database: Queryable): Promise<number> {
  const server = await onlyRow(
    database,
    sql<{ version: number; encoding: string }>`
    SELECT current_setting('server_version_num')::integer / 10000 AS version, getdatabaseencoding()::text AS encoding`,
  );
  if (server.version >= 14 && server.encoding === "UTF8") return server.version;
  throw new AuditError(
    "unsupported",
    `The archive needs Postgres 14 or later and a database with ENCODING 'UTF8'. This is Postgres ${server.version} with ${server.encoding}.`,
  );
}

async function runMigrations(transaction: Transaction): Promise<void> {
  const applied = (await appliedMigrations(transaction)).filter((name) => !REVISION_ROW.test(name));
  const { error } = await new Migrator({
    db: transaction.db,
    // They are in the caller's, with the views and functions.
    disableTransactions: true,
    provider: { getMigrations: () => getMigrations(applied, (script) => transaction.script(script)) },
    migrationTableSchema: "archive",
    migrationTableName: "migrations",
    migrationLockTableName: "migrations_lock",
  }).migrateToLatest();
  if (error) throw error as Error;
}
