// Looking up the archived tables.
import type { RawBuilder, SelectQueryBuilder } from "kysely";
import type { TableSettings } from "../../model/settings.js";
import type { TableDescription } from "../../model/source.js";
import type { Queryable } from "../database/database.js";
import { sql } from "../database/kysely.js";
import type { Tables } from "../database/tables.generated.js";

export interface ArchivedTable {
  id: number;
  name: string;
  generation: number;
  settings: TableSettings;
  description: TableDescription;
  descriptionIsStale: boolean;
  /** The configured key, else the declared one. */
  keyColumns: string[];
  maskKeyCheck: string | null;
  /** The table's latest version at the last poll. */
  sourceVersion: number | null;
  /** The same for every name that one Delta table is archived under. */
  twinOf: number | null;
  /** The last ledger entry that changed what may be stored. */
  rulesPosition: number;
  isForgotten: boolean;
}

/** All of them, for a caller to narrow down. */
export function selectTables({ db }: Queryable): SelectQueryBuilder<Tables, "archive.tables", ArchivedTable> {
  return db
    .selectFrom("archive.tables")
    .select([
      "id",
      "name",
      "generation",
      "settings",
      "description",
      "description_is_stale as descriptionIsStale",
      "key_columns as keyColumns",
      "mask_key_check as maskKeyCheck",
      "source_version as sourceVersion",
      "twin_of as twinOf",
      sql<number>`archive.rules_position(id)`.as("rulesPosition"),
      sql<boolean>`archive.is_forgotten(id)`.as("isForgotten"),
    ]);
}

export async function findTable(database: Queryable, name: string): Promise<ArchivedTable | null> {
  return (
    (await selectTables(database)
      .where(sql<boolean>`lower(name) = lower(${name})`)
      .executeTakeFirst()) ?? null
  );
}

export async function tableById(database: Queryable, id: number): Promise<ArchivedTable | null> {
  return (await selectTables(database).where("id", "=", id).executeTakeFirst()) ?? null;
}

export function allTables(database: Queryable): Promise<ArchivedTable[]> {
  return selectTables(database).orderBy("name").execute();
}

/** The condition on rows, such as commits, that belong to one generation of a table. */
export function inGeneration({ id, generation }: Pick<ArchivedTable, "id" | "generation">): RawBuilder<boolean> {
  return sql`(table_id, generation) = (${id}, ${generation})`;
}
