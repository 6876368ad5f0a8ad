// What erasures keep out of the archive. Rows are compared with their values, and written without them.
import { childTypes, type DataType, type Field, hasPlainValues, type Schema, structOf } from "../model/schema.js";
import type { StagedRows } from "../model/source.js";
import { encode } from "./encode.js";
import { hashedText, hmac } from "./hashing.js";
import { redactsKeys, withoutDigests } from "./mask-keys.js";
import { eachElement, literal, structUnlessNull } from "./sql-text.js";
import { stagedMap, stagedNull } from "./staged-types.js";

/** A last column that says whether the row is an erased subject's. No table's column can have this name or id. */
const SUBJECT_FLAG: Field = { name: "\0withheld", type: "boolean", id: -1 };

/** That a text key may have had, before its column became a number. */
const MOST_LEADING_ZEROS = 12;

export type IsErased = (path: string[]) => boolean;

/** Erased subjects, by the places of their columns in the schema. */
export interface Subjects {
  places: number[];
  /** The types that each column has had before. */
  earlierTypes?: DataType[][];
  hashed: boolean[];
  salt: string;
  digests: string[];
}

export function isSubjectFlag({ name }: Field): boolean {
  return name === SUBJECT_FLAG.name;
}

export function withoutSubjectFlag(schema: Schema): Schema {
  return structOf(schema.fields.filter((field) => !isSubjectFlag(field)));
}

/** It takes unmasked rows, so that a subject is recognized whatever mask its columns have been given since. */
export function flagSubjects({ schema, query }: StagedRows, erased: Subjects[], maskKey?: string): StagedRows {
  const tests = erased.map(({ places, earlierTypes = [], hashed, salt, digests }) => {
    const spelled = places.map((place, at) =>
      asItWasOnce(`c${place}`, schema.fields[place]?.type as string, earlierTypes[at] ?? []).map(([value, type]) => {
        const text = subjectText(value, type, hashed[at] === true, maskKey);
        return `coalesce(lower(hex(encode(${text}))), '-')`;
      }),
    );
    const keys = spelled.reduce(
      (starts, ways) => starts.flatMap((start) => ways.map((way) => `${start}, ${way}`)),
      [literal(salt)],
    );
    const listed = `SELECT unnest(string_split(${literal(digests.join())}, ','))`;
    const own = keys.map((key) => `sha256(concat_ws(',', ${key}))`);
    return own.length === 1
      ? `${own.join()} IN (${listed})`
      : `list_has_any([${own.join()}], string_split(${literal(digests.join())}, ','))`;
  });
  const columns = schema.fields.map((_, index) => `c${index}`);
  return {
    schema: structOf([...schema.fields, SUBJECT_FLAG]),
    query:
      query &&
      `SELECT version, n, row_id, ${columns.join(", ")}, ${tests.join(" OR ") || "false"} AS c${columns.length} FROM (${query})`,
  };
}

/** The value, and what it may have been under a type that its column had when the subject was erased. */
function asItWasOnce(value: string, type: string, earlierTypes: DataType[]): [value: string, type: string][] {
  const ways: [string, string][] = [[value, type]];
  const hadZone = (zoned: boolean): boolean =>
    earlierTypes.some((was) => typeof was === "string" && /^timestamp/.test(was) && was.endsWith("_ntz") !== zoned);
  if (type === "timestamp" && hadZone(false)) ways.push([value, "timestamp_ntz"]);
  if (type === "timestamp_ntz" && hadZone(true)) ways.push([value, "timestamp"]);
  if (type === "timestamp_nanos" && hadZone(false)) ways.push([`rtrim(${value}, 'Z')`, "timestamp_nanos_ntz"]);
  if (type === "timestamp_nanos_ntz" && hadZone(true)) ways.push([`(${value} || 'Z')`, "timestamp_nanos"]);
  if (["byte", "short", "integer", "long"].includes(type) && earlierTypes.includes("string")) {
    const text = `${value}::VARCHAR`;
    for (let zeros = 1; zeros <= MOST_LEADING_ZEROS; zeros++)
      ways.push([`('${"0".repeat(zeros)}' || ${text})`, "string"]);
  }
  return ways;
}

/** The twin of `archive.subject_text`, on the value as it was stored when the subject was erased. */
function subjectText(value: string, type: string, isHashed: boolean, maskKey: string | undefined): string {
  const text = hashedText(value, type);
  if (isHashed) return hmac(text, maskKey);
  const plain = `replace(${text}, 'T00:00:00.000000', '')`;
  if (type !== "string") return plain;
  return `CASE WHEN starts_with(${value}, chr(0)) THEN '{"$base64": "' || ${value}[2:] || '"}' ELSE ${plain} END`;
}

export function withoutSubjects({ schema, query }: StagedRows): StagedRows {
  const flag = schema.fields.findIndex(isSubjectFlag);
  if (flag < 0) return { schema, query };
  return {
    schema: withoutSubjectFlag(schema),
    query: query && `SELECT * EXCLUDE (c${flag}) FROM (${query}) WHERE NOT c${flag}`,
  };
}

/** How the rows of one side of a change are written. `row` is a prefix such as `t.c`. */
export class StoredSide {
  readonly schema: Schema;
  private readonly flag: number;

  constructor(
    staged: Schema,
    private readonly isErased: IsErased = () => false,
  ) {
    this.schema = withoutSubjectFlag(staged);
    this.flag = staged.fields.findIndex(isSubjectFlag);
  }

  /** One column's JSON. A column that this side lacks is null. */
  json(row: string, index: number): string {
    const field = this.schema.fields[index];
    if (!field) return "'null'";
    const json = encode(blanked(`${row}${index}`, field.type, [field.name], this.isErased), field.type);
    return redactsKeys(field) ? withoutDigests(json) : json;
  }

  isWithheld(row: string): string | null {
    return this.flag < 0 ? null : `${row}${this.flag}`;
  }
}

/** The value with its erased parts as null. What has a mask is stored as the mask leaves it. */
export function blanked(value: string, type: DataType, path: string[], isErased: IsErased): string {
  if (isErased(path) && hasPlainValues(type)) return `(${stagedNull(type)})`;
  const inner = (part: string, its: DataType, at = path): string => blanked(part, its, at, isErased);
  if (typeof type === "string" || !holdsErased(type, path, isErased)) return value;
  if (type.type === "array") return eachElement(value, (element) => inner(element, type.elementType));
  if (type.type === "struct") {
    const fields = type.fields.map((field, index) => inner(`${value}.f${index}`, field.type, [...path, field.name]));
    return `(${structUnlessNull(value, fields)})`;
  }
  return stagedMap(
    value,
    (entry) => inner(`${entry}.k`, type.keyType),
    (entry) => inner(`${entry}.v`, type.valueType),
  );
}

function holdsErased(type: DataType, path: string[], isErased: IsErased): boolean {
  if (typeof type === "string" || type.type !== "struct") {
    return childTypes(type).some((child) => holdsErased(child, path, isErased));
  }
  return type.fields.some(
    ({ name, type }) => isErased([...path, name]) || holdsErased(type, [...path, name], isErased),
  );
}
