// Spark shows a CHAR(n) padded to n characters, and pads it in a file only when it rewrites the row. Read as stored,
// such a rewrite would look like an update, and the two sources would disagree.
import { childTypes, type DataType, type Field, structOf } from "../../model/schema.js";

const STRING_TYPE = /(?<=^|[<,:] ?)(?:string(?: collate \w+)?|(?:var)?char\(\d+\))(?=[,>]|$)/gi;

/** `type` with `char(n)` where Spark's own spelling of it, such as `array<char(4)>`, has one. */
export function withChars(type: DataType, spelling: unknown): DataType | undefined {
  const leaves = typeof spelling === "string" ? (spelling.toLowerCase().match(STRING_TYPE) ?? []) : [];
  if (!leaves.some(charLength) || leaves.length !== countStrings(type)) return undefined;
  let next = 0;
  const visit = (part: DataType): DataType => {
    if (typeof part === "string") {
      const leaf = part === "string" ? (leaves[next++] ?? "") : "";
      return charLength(leaf) ? leaf : part;
    }
    if (part.type === "array") return { ...part, elementType: visit(part.elementType) };
    if (part.type === "map") return { ...part, keyType: visit(part.keyType), valueType: visit(part.valueType) };
    return structOf(part.fields.map((field) => ({ ...field, type: visit(field.type) })));
  };
  return visit(type);
}

export function charLength(type: DataType): number {
  return typeof type === "string" ? Number(/^char\((\d+)\)$/.exec(type)?.[1] ?? 0) : 0;
}

/** The lengths that a column's strings are padded to. */
export function paddingOf({ declaredType }: Field): string {
  const lengths = (type: DataType): number[] => [charLength(type), ...childTypes(type).flatMap(lengths)];
  return declaredType ? lengths(declaredType).filter(Boolean).join() : "";
}

function countStrings(type: DataType): number {
  return type === "string" ? 1 : childTypes(type).reduce((sum, child) => sum + countStrings(child), 0);
}
