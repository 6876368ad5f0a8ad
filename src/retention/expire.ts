// `expire`: removes a table's oldest versions. `archive.expire` does the work, in one transaction for each table.
import type { Database, Queryable } from "../archive/database/database.js";
import { rowsOf, valueOf } from "../archive/database/expressions.js";
import { sql } from "../archive/database/kysely.js";
import { openPartition } from "../archive/recording/captures.js";
import type { ArchivedTable } from "../archive/recording/tables.js";
import { withTwins } from "../archive/recording/twins.js";
import { versionRange } from "../model/words.js";
import { refuseHeld } from "./holds.js";
import { describeRemovable, type Removable } from "./removal.js";

/** With neither `time` nor `version`, it is the table's `retain`. */
export interface Limit {
  time?: string;
  version?: number;
}

export interface Expiry {
  /** `null` if nothing is old enough. */
  removed: (Removable & { generation: number; version: number; keeps_rows: boolean }) | null;
  /** Why it went no further, where more is old enough. */
  stopped: string | null;
}

export function mayExpire(database: Queryable): Promise<boolean> {
  return valueOf(
    database,
    sql<boolean>`(SELECT has_function_privilege(oid, 'EXECUTE') FROM pg_proc WHERE proname = 'expire' AND pronamespace = (SELECT oid FROM pg_namespace WHERE nspname = 'archive'))`,
  );
}

/** Without `apply` it says what would go. */
export async function expire(
  database: Database,
  table: ArchivedTable,
  { time, version, reason, apply }: Limit & { reason?: string; apply: boolean },
  signal?: AbortSignal,
): Promise<Expiry> {
  await refuseHeld(database, await withTwins(database, table));
  // A partition that is made inside a long transaction would keep captures waiting.
  if (apply) await openPartition(database, table);
  const why = reason || ((time ?? version) === undefined ? `retain: ${table.settings.retain}` : "expire --before");
  const found = await database.transaction(
    (transaction) =>
      valueOf(
        transaction,
        sql<(Expiry["removed"] | { version: null }) & Pick<Expiry, "stopped">>`
          archive.expire(${table.id}, ${time ?? null}::text::timestamptz, ${version ?? null}::bigint, ${why}, ${apply})`,
      ),
    signal,
  );
  return { removed: found.version === null ? null : found, stopped: found.stopped };
}

/**
 * The ids of the tables that have versions past their `retain`. Each expiry stores the table's rows once more, so one that
 * had an expiry in the last `seconds` is left out, as is one whose backlog is still being captured.
 */
export async function dueForExpiry(database: Queryable, seconds: number): Promise<number[]> {
  const due = await rowsOf(
    database,
    sql<{ id: number }>`
    SELECT id FROM archive.tables t
    WHERE CASE WHEN settings ? 'retain'
      AND NOT EXISTS (SELECT FROM archive.commits WHERE table_id = t.id AND status = 'pending' AND error IS NULL
        AND committed_at < archive.retained_since(t.settings))
      AND NOT EXISTS (SELECT FROM archive.all_holds WHERE table_id = t.id AND released_at IS NULL)
      AND (SELECT recorded_at > now() - make_interval(secs => ${seconds}) FROM archive.ledger
        WHERE table_id = t.id AND kind = 'expiry' ORDER BY position DESC LIMIT 1) IS NOT TRUE
      THEN (archive.expiry_plan(t, coalesce(archive.retained_since(settings), '-infinity'), NULL)).version IS NOT NULL END
    ORDER BY id`,
  );
  return due.map(({ id }) => id);
}

export function describeExpiry(table: ArchivedTable, { removed, stopped }: Expiry, isDone: boolean): string[] {
  const why = stopped === null ? [] : [`  More is old enough, but ${stopped}.`];
  if (!removed)
    return [`${table.name}: nothing ${stopped === null ? "is old enough to expire" : "can expire yet"}.`, ...why];
  const { generation, version, first_generation: since = generation, first_version: first = 0 } = removed;
  const versions =
    since === generation
      ? versionRange(first, version) + (table.generation > 1 ? ` of generation ${generation}` : "")
      : `version ${first} of generation ${since} to version ${version} of generation ${generation}`;
  const until = removed.last_committed_at?.replace("T", " ").slice(0, 19);
  return [
    `${table.name}: ${isDone ? "expired" : "would expire"} ${versions}${until ? `, committed up to ${until} UTC` : ""}`,
    `  ${describeRemovable(removed)}`,
    removed.keeps_rows
      ? `  The rows that the table had at version ${version} stay, as a baseline.`
      : `  The rows at version ${version} can't be put together, so none of them stay. As before, as-of works from the next baseline on.`,
    ...why,
  ];
}
