import type { Queryable } from "../../src/archive/database/database.js";

const OURS = "IN ('archive'::regnamespace, 'audit'::regnamespace)";

const privileges = (acl: string, kind: string, owner: string) =>
  `ARRAY(SELECT item::text FROM unnest(coalesce(${acl}, acldefault('${kind}', ${owner}))) item ORDER BY 1)`;

const DEFINITIONS = `
  WITH relations AS (SELECT *, oid::regclass AS name FROM pg_class WHERE relnamespace ${OURS})
  SELECT concat_ws(' ', 'schema', nspname, ${privileges("nspacl", "n", "nspowner")}) AS line
  FROM pg_namespace WHERE oid ${OURS}
  UNION ALL
  SELECT concat_ws(' ', 'relation', name, relkind, relpersistence, reloptions, relrowsecurity,
    CASE relkind WHEN 'S' THEN ${privileges("relacl", "s", "relowner")} ELSE ${privileges("relacl", "r", "relowner")} END)
  FROM relations
  UNION ALL
  SELECT concat_ws(' ', 'column', name, row_number() OVER (PARTITION BY name ORDER BY attnum), attname,
    format_type(atttypid, atttypmod), attnotnull, attidentity, attgenerated, pg_get_expr(adbin, adrelid),
    ${privileges("attacl", "c", "relowner")})
  FROM relations r JOIN pg_attribute ON attrelid = r.oid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
  WHERE attnum > 0 AND NOT attisdropped AND relkind NOT IN ('i', 'I', 'S')
  UNION ALL
  SELECT pg_get_indexdef(oid) FROM relations WHERE relkind IN ('i', 'I')
  UNION ALL
  SELECT concat_ws(' ', 'view', name, pg_get_viewdef(oid, true)) FROM relations WHERE relkind = 'v'
  UNION ALL
  -- Postgres 18 lists NOT NULL here too, under names that depend on how the table was made.
  SELECT concat_ws(' ', 'constraint', name, conname, pg_get_constraintdef(c.oid))
  FROM relations r JOIN pg_constraint c ON conrelid = r.oid WHERE contype <> 'n'
  UNION ALL
  SELECT concat_ws(' ', pg_get_triggerdef(t.oid), tgenabled)
  FROM relations r JOIN pg_trigger t ON tgrelid = r.oid WHERE NOT tgisinternal
  UNION ALL
  SELECT concat_ws(' ', pg_get_functiondef(oid), ${privileges("proacl", "f", "proowner")})
  FROM pg_proc WHERE pronamespace ${OURS} AND prokind <> 'a'
  UNION ALL
  SELECT concat_ws(' ', 'aggregate', oid::regprocedure) FROM pg_proc WHERE pronamespace ${OURS} AND prokind = 'a'`;

/** A line for each object of the archive, with its privileges. All quarters' partitions count as one. */
export async function schemaOf(database: Queryable): Promise<string[]> {
  const rows = await database.query<{ line: string }>(DEFINITIONS);
  return [...new Set(rows.map(({ line }) => line.replaceAll(/blocks_\d{4}q\d/g, "blocks_quarter")))].sort();
}
