import { type MatchBy, matchFields, widens } from "./column-matching.js";
import { type DataType, decimalOf, hasAtomicKeys, isArray, isMap, isStruct } from "./schema.js";

/**
 * How an encoded value of one version is written in the next, when the schema changed and the row did not.
 * It is stored with the version, and `archive.carry` applies it. `null` leaves the value as it is.
 */
export type Carry =
  | { fields: { name: string; from: string | null; carry: Carry }[] }
  | { elements: Carry }
  | { keys: Carry; values: Carry }
  | { convert: "float_to_double" | "double_to_float" | "to_double" | "date_to_ntz" | "ntz_to_date" }
  | { scale: number }
  | null;

export function planCarry(before: DataType, after: DataType, matchBy: MatchBy): Carry {
  if (isStruct(before) && isStruct(after)) {
    const matches = matchFields(before, after, matchBy);
    const fields = after.fields.map(({ name, type }, index) => {
      const old = before.fields[matches[index] ?? -1];
      return { name, from: old?.name ?? null, carry: old ? planCarry(old.type, type, matchBy) : null };
    });
    const same = before.fields.length === fields.length && fields.every((f) => f.from === f.name && !f.carry);
    return same ? null : { fields };
  }
  if (isArray(before) && isArray(after)) {
    const elements = planCarry(before.elementType, after.elementType, matchBy);
    return elements && { elements };
  }
  if (isMap(before) && isMap(after) && hasAtomicKeys(before) === hasAtomicKeys(after)) {
    const keys = planCarry(before.keyType, after.keyType, matchBy);
    const values = planCarry(before.valueType, after.valueType, matchBy);
    if (!keys && !values) return null;
    if (hasAtomicKeys(after)) return { keys, values };
    const entry = [
      { name: "key", from: "key", carry: keys },
      { name: "value", from: "value", carry: values },
    ];
    return { elements: { fields: entry } };
  }
  // RESTORE can undo a widening, so both directions occur.
  return widens(before, after) || widens(after, before) ? planConversion(before, after) : null;
}

function planConversion(before: DataType, after: DataType): Carry {
  if (after === "double") return { convert: before === "float" ? "float_to_double" : "to_double" };
  if (after === "float") return { convert: "double_to_float" };
  if (after === "timestamp_ntz") return { convert: "date_to_ntz" };
  if (after === "date") return { convert: "ntz_to_date" };
  const scale = decimalOf(after)?.scale ?? 0;
  return before !== "double" && scale === (decimalOf(before)?.scale ?? 0) ? null : { scale };
}
