// How a value of one version is compared with a value of the next, when the schema may have changed in between.
import { planCarry } from "../model/carry.js";
import { type MatchBy, matchFields, widens } from "../model/column-matching.js";
import { type DataType, hasAtomicKeys, isArray, isMap, isStruct, logicalType, REDACTED } from "../model/schema.js";
import type { Schema } from "../model/schema.js";
import { encode, jsonList, mapEntry } from "./encode.js";
import { eachElement } from "./sql-text.js";
import { stagedType } from "./staged-types.js";
import { mayHaveMarks } from "./variant-marks.js";

export type Side = "removed" | "added";

/** The two schemas of a diff. */
export class Comparison {
  /** For each column of `after`, its index in `before`, or -1. */
  readonly matches: number[];

  constructor(
    readonly before: Schema,
    readonly after: Schema,
    readonly matchBy: MatchBy,
  ) {
    this.matches = matchFields(before, after, matchBy);
  }

  /** Both sides have the same staged columns, in the same places. */
  get isUnchanged(): boolean {
    return this.isSameType(this.before, this.after);
  }

  /** An expression for column `index` of `after`, on one side's row, that is equal where the values are. */
  column(side: Side, prefix: string, index: number): string {
    const old = this.before.fields[this.matches[index] ?? -1];
    const type = this.after.fields[index]?.type ?? "void";
    const value = `${prefix}${side === "added" ? index : this.matches[index]}`;
    if (!old) return side === "added" ? `${value}` : `NULL::${stagedType(type)}`;
    return this.isSameType(old.type, type) ? value : this.text(side, value, old.type, type);
  }

  /** A digest of a whole row that is equal where the rows are. */
  digest(side: Side, row: string): string {
    const columns = (i: number): string => `${row}.c${i}`;
    if (this.isUnchanged) {
      // A sort key tells values of one type apart exactly, and is far cheaper than their text.
      const values = this.after.fields.map(({ type }, i) => `${columns(i)}::${stagedType(type)}`);
      // With no string among them, a short key would be a number.
      const terms = [...values, "''"].map((value) => `${value}, 'ASC NULLS LAST'`);
      return `unhex(sha256(create_sort_key(${terms.join(", ")})))`;
    }
    return `unhex(sha256(${this.fieldsText(side, columns, this.before, this.after)}))`;
  }

  private isSameType(before: DataType, after: DataType): boolean {
    const same = JSON.stringify(logicalType(before)) === JSON.stringify(logicalType(after));
    return same && planCarry(before, after, this.matchBy) === null;
  }

  private fieldsText(side: Side, field: (index: number) => string, before: Schema, after: Schema): string {
    const matches = matchFields(before, after, this.matchBy);
    const texts = after.fields.map(({ type }, index) => {
      const from = matches[index] ?? -1;
      const old = before.fields[from];
      if (!old) return side === "added" ? this.text(side, field(index), type, type) : "'null'";
      return this.text(side, field(side === "added" ? index : from), old.type, type);
    });
    return `concat_ws(',', '<', ${[...texts, "'>'"].join(", ")})`;
  }

  // Equal text must mean that `archive.carry` turns the old value into the new one.
  private text(side: Side, value: string, before: DataType, after: DataType): string {
    return `coalesce(${this.textUnlessNull(side, value, before, after)}, 'null')`;
  }

  private textUnlessNull(side: Side, value: string, before: DataType, after: DataType): string {
    if (isStruct(before) && isStruct(after)) {
      const text = this.fieldsText(side, (index) => `${value}.f${index}`, before, after);
      return `CASE WHEN ${value} IS NOT NULL THEN ${text} END`;
    }
    if (isArray(before) && isArray(after)) {
      const texts = eachElement(value, (element) => this.text(side, element, before.elementType, after.elementType));
      return jsonList(value, texts, "[]");
    }
    if (isMap(before) && isMap(after) && hasAtomicKeys(before) === hasAtomicKeys(after)) {
      const texts = eachElement(value, (entry) =>
        mapEntry(
          after,
          this.text(side, `${entry}.k`, before.keyType, after.keyType),
          this.text(side, `${entry}.v`, before.valueType, after.valueType),
        ),
      );
      return jsonList(value, `list_sort(${texts})`, "{}");
    }
    const [own, other] = side === "added" ? [after, before] : [before, after];
    if (own === REDACTED || (own === other && mayHaveMarks(own))) return value;
    return widens(own, other) ? encode(`${value}::${stagedType(other)}`, other) : encode(value, own);
  }
}
