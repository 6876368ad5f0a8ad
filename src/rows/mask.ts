import { createHash } from "node:crypto";
import { AuditError } from "../model/errors.js";
import type { Masks } from "../model/masks.js";
import { type DataType, decimalOf, type Field, HASHED, REDACTED, type StructType, structOf } from "../model/schema.js";
import type { StagedRows } from "../model/source.js";
import { encodeUnlessNull } from "./encode.js";
import { eachElement, structUnlessNull } from "./sql-text.js";
import { stagedMap } from "./staged-types.js";

type Masked = { type: DataType; value: (staged: string) => string };

/** Applies masks to staged rows, before anything is compared or stored. The schema says what became of each column. */
export function maskRows(rows: StagedRows, masks: Masks, maskKey: string | undefined): StagedRows {
  if (masks.isEmpty) return rows;

  function maskFields(struct: StructType, path: string[], hashed: boolean): (Masked & { field: Field; at: number })[] {
    return struct.fields.flatMap((field, at) => {
      const kind = masks.kindOf([...path, field.name]);
      if (kind === "ignore") return [];
      const masked = maskValue(field.type, [...path, field.name], hashed || kind === "hash");
      if (kind !== "redact") return [{ ...masked, field: { ...field, type: masked.type }, at }];
      return [{ type: REDACTED, value: (v) => digest(v, field.type), field: { ...field, type: REDACTED }, at }];
    });
  }

  // A hash goes on each leaf, so that the value's shape can still be carried through renames of its fields.
  function maskValue(type: DataType, path: string[], hashed: boolean): Masked {
    if (typeof type === "string") {
      return hashed ? { type: HASHED, value: (v) => hmac(hashedText(v, type), maskKey) } : { type, value: (v) => v };
    }
    if (type.type === "struct") {
      const fields = maskFields(type, path, hashed);
      const members = (v: string): string[] => fields.map(({ value, at }) => value(`${v}.f${at}`));
      return { type: structOf(fields.map(({ field }) => field)), value: (v) => structUnlessNull(v, members(v)) };
    }
    if (type.type === "array") {
      const element = maskValue(type.elementType, path, hashed);
      return { type: { ...type, elementType: element.type }, value: (v) => eachElement(v, element.value) };
    }
    const [key, value] = [maskValue(type.keyType, path, hashed), maskValue(type.valueType, path, hashed)];
    return {
      type: { ...type, keyType: key.type, valueType: value.type },
      value: (v) =>
        stagedMap(
          v,
          (entry) => key.value(`${entry}.k`),
          (entry) => value.value(`${entry}.v`),
        ),
    };
  }

  const columns = maskFields(rows.schema, [], false);
  if (columns.length === 0) {
    throw new AuditError("usage", 'The masks ignore every column. For who and when alone, use "capture: commits".');
  }
  const select = columns.map(({ value, at }, index) => `${value(`unmasked.c${at}`)} AS c${index}`).join(", ");
  return {
    schema: structOf(columns.map(({ field }) => field)),
    query: rows.query && `SELECT version, n, row_id, ${select} FROM (${rows.query}) unmasked`,
  };
}

/** The text that `hash` takes. It stays the same when a column is widened, and is what a person would type. */
export function hashedText(value: string, type: string): string {
  if (type === "string") return value;
  if (type === "float") return hashedText(`${value}::DOUBLE`, "double");
  const json = encodeUnlessNull(value, type);
  if (type === "double" || decimalOf(type))
    return `regexp_replace(trim(${json}, '"'), '(\\.\\d*[1-9])0+$|\\.0+$', '\\1')`;
  if (type === "timestamp_ntz") return `replace(trim(${json}, '"'), 'T00:00:00.000000', '')`;
  return type === "variant" ? json : `trim(${json}, '"')`;
}

// Never stored: it lets the diff see that a redacted value changed.
function digest(value: string, type: DataType): string {
  if (typeof type === "string") return `sha256(${hashedText(value, type)})`;
  return `sha256(${encodeUnlessNull(value, type)})`;
}

/** HMAC-SHA-256 in hex, which DuckDB has no function for. */
function hmac(text: string, maskKey: string | undefined): string {
  if (!maskKey) {
    throw new AuditError("usage", 'A "hash" mask needs a key. Set DELTA_AUDIT_MASK_KEY to a long random secret.');
  }
  const key = Buffer.from(maskKey);
  const block = Buffer.alloc(64);
  (key.length > block.length ? createHash("sha256").update(key).digest() : key).copy(block);
  const pad = (byte: number): string => `unhex('${Buffer.from(block.map((b) => b ^ byte)).toString("hex")}')`;
  return `sha256(${pad(0x5c)} || unhex(sha256(${pad(0x36)} || encode(${text}))))`;
}
