import type { Queryable } from "./database.js";

/** What `check` needs to know of the server, and of the user that it connects as. */
export interface Access {
  user: string;
  isSuperuser: boolean;
  mayMigrate: boolean;
  mayWrite: boolean;
  isReadOnly: boolean;
  isDurable: boolean;
}

export async function accessOf(database: Queryable): Promise<Access> {
  const [access] = (await database.query(
    `SELECT current_user::text AS "user", current_setting('is_superuser')::boolean AS "isSuperuser",
       coalesce((SELECT pg_has_role(nspowner, 'USAGE') FROM pg_namespace WHERE nspname = 'archive'),
         has_database_privilege(current_database(), 'CREATE')) AS "mayMigrate",
       EXISTS (SELECT FROM pg_class WHERE relnamespace = to_regnamespace('archive') AND relname = 'ledger'
         AND has_table_privilege(oid, 'INSERT')) AS "mayWrite",
       current_setting('transaction_read_only')::boolean AS "isReadOnly", current_setting('fsync')::boolean AS "isDurable"`,
  )) as [Access];
  return access;
}
