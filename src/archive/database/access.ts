import { AuditError } from "../../model/errors.js";
import type { Queryable } from "./database.js";

/** What `check` needs to know of the server, and of the user that it connects as. */
export interface Access {
  user: string;
  isSuperuser: boolean;
  mayMigrate: boolean;
  mayWrite: boolean;
  /** It is a member of pg_write_all_data. */
  writesEverything: boolean;
  isReadOnly: boolean;
  /** Neon turns fsync off, since its own storage keeps the log. */
  isDurable: boolean;
}

export async function accessOf(database: Queryable): Promise<Access> {
  const [access] = (await database.query(
    `SELECT current_user::text AS "user", current_setting('is_superuser')::boolean AS "isSuperuser",
       coalesce((SELECT pg_has_role(nspowner, 'USAGE') FROM pg_namespace WHERE nspname = 'archive'),
         has_database_privilege(current_database(), 'CREATE')) AS "mayMigrate",
       EXISTS (SELECT FROM pg_class WHERE relnamespace = to_regnamespace('archive') AND relname = 'ledger'
         AND has_table_privilege(oid, 'INSERT')) AS "mayWrite",
       EXISTS (SELECT FROM pg_roles WHERE rolname = 'pg_write_all_data' AND pg_has_role(oid, 'MEMBER')) AS "writesEverything",
       current_setting('transaction_read_only')::boolean AS "isReadOnly",
       current_setting('fsync')::boolean OR coalesce(current_setting('neon.timeline_id', true), '') <> '' AS "isDurable"`,
  )) as [Access];
  return access;
}

export const READ_ONLY =
  "The database is read-only, as a standby is. Point DATABASE_URL at the primary, or list both hosts there.";

export async function assertWritable(database: Queryable): Promise<void> {
  const readOnly = await database.query("SELECT WHERE current_setting('transaction_read_only')::boolean");
  if (readOnly.length > 0) throw new AuditError("archive", READ_ONLY);
}

/** Monitors, and readers of single tables, whom Postgres lets read every value all the same. */
export async function allSeeingRoles(database: Queryable): Promise<string[]> {
  const roles = await database.query<{ role: string }>(
    `SELECT g.role::text FROM audit.grants g JOIN pg_roles r ON r.rolname = g.role
     WHERE g.kind NOT IN ('reviewer', 'console', 'expirer') AND NOT r.rolsuper AND pg_has_role(r.oid, 'pg_read_all_data', 'MEMBER')
     GROUP BY g.role HAVING bool_and(g.kind = 'monitor' OR g.table_name IS NOT NULL) ORDER BY 1`,
  );
  return roles.map(({ role }) => role);
}
