// From `erase`'s flags to what it is to remove.
import { ColumnHistory } from "../archive/questions/columns.js";
import type { Queryable } from "../archive/database/database.js";
import type { ErasureTarget } from "../archive/erasure/erase.js";
import { erasuresOf } from "../archive/erasure/erasures.js";
import { type ArchivedTable, archivedSchemas, renamesOf } from "../archive/recording/tables.js";
import { AuditError } from "../model/errors.js";
import { columnPaths, Masks } from "../model/masks.js";
import { type DataType, HASHED, REDACTED, sameName } from "../model/schema.js";
import { jsonMembers } from "../model/json-members.js";
import { parseKey, resolveRowKey } from "./row-key.js";

const MOST_SPELLINGS = 1000;

export async function columnTarget(database: Queryable, table: ArchivedTable, typed: string): Promise<ErasureTarget> {
  const schemas = [table.description.schema, ...(await archivedSchemas(database, table))];
  const paths = [...new Set(schemas.flatMap((schema) => columnPaths(schema)))];
  const column = paths.find((path) => sameName(path, typed.trim().replaceAll("`", "")));
  if (column === undefined) {
    throw new AuditError(
      "usage",
      `${table.name} has never had a column "${typed}". Its columns are: ${paths.slice(0, 50).join(", ")}.`,
    );
  }
  const names = new Masks({}, await renamesOf(database, table)).aliases(column);
  if (table.keyColumns.some((name) => names.includes(name.toLowerCase()))) {
    throw new AuditError(
      "usage",
      `"${column}" identifies the table's rows, so it can't be erased. Erase single subjects with --key, or give the table another key first.`,
    );
  }
  return { column };
}

export async function subjectTarget(
  database: Queryable,
  table: ArchivedTable,
  keys: string[],
  maskKey: string | undefined,
): Promise<ErasureTarget> {
  // With no rows archived, the subject can still be in a commit's predicate.
  const history = (await ColumnHistory.load(database, table.name)).orElse(table.description.schema);
  const renames = await renamesOf(database, table);
  const masks = new Masks(table.settings.mask, renames);
  const erased = new Masks({}, renames);
  const erasedNames = (await erasuresOf(database, table)).columns.flatMap((path) => erased.aliases(path));
  const key = await resolveRowKey(database, history, keys, maskKey);
  const digests = new Map(Object.entries(JSON.parse(key.digests) as Record<string, string[]>));
  const columns: string[] = [];
  const hashed: boolean[] = [];
  let spellings: string[][] = [[]];
  for (const [typedName, json] of jsonMembers(key.values)) {
    const runs = history.named(typedName);
    const name = runs.at(-1)?.name;
    const types = runs.flatMap(({ type, formerType }) => [type ?? [], formerType ?? []].flat());
    const mask = masks.kindOf([name ?? typedName]);
    const refuse = (why: string): AuditError =>
      new AuditError("usage", `A subject can't be erased by "${typedName}": ${why}`);
    if (!name) throw refuse("the table no longer has it. Name the subject by its key.");
    if (!types.every(identifies) || (mask !== null && mask !== "hash") || erasedNames.includes(name.toLowerCase())) {
      throw refuse(
        "it is, or once was, redacted, erased, nested or floating-point. Name the subject by another column.",
      );
    }
    if (table.settings.capture !== "commits" && !types.some((type) => (type === HASHED) === (mask === "hash"))) {
      throw refuse("its mask has changed, and no version is archived with the new one yet. Erase once one is.");
    }
    const values = [
      ...(digests.get(typedName) ?? []).map((digest) => JSON.stringify(digest)),
      ...(await storedForms(database, json, types)),
    ];
    if (values.length === 0) throw refuse("the value given is not of that column's type.");
    columns.push(name);
    hashed.push(mask === "hash");
    spellings = spellings.flatMap((members) =>
      [...new Set(values)].map((value) => [...members, `${JSON.stringify(name)}:${value}`]),
    );
    if (spellings.length > MOST_SPELLINGS) throw refuse("that is too many hashed columns. Name fewer.");
  }
  if (columns.length === 0) throw new AuditError("usage", "--key names no column. Write it like --key id=7.");
  const typed = keys
    .flatMap((text) => parseKey(text, history.names))
    .flatMap(([, json]) => (json === "null" ? [] : json.startsWith('"') ? (JSON.parse(json) as string) : json));
  return { subject: { columns, hashed, typed, spellings: spellings.map((members) => `{${members.join(",")}}`) } };
}

function identifies(type: DataType): boolean {
  return typeof type === "string" && !["float", "double", "variant", REDACTED].includes(type);
}

/** The value as each of these types encodes it. */
async function storedForms(database: Queryable, json: string, types: DataType[]): Promise<string[]> {
  const rows = await database.query<{ form: string }>(
    `SELECT DISTINCT form::text FROM jsonb_array_elements($2::text::jsonb) type,
       unnest(archive.typed_values($1::text::jsonb, type, false)) form`,
    [json, JSON.stringify([...new Set(types)])],
  );
  return rows.map(({ form }) => form);
}
