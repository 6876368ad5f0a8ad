import { childTypes, type DataType, isStruct, type Schema } from "./schema.js";
import type { MaskKind } from "./settings.js";

/** A RENAME COLUMN commit. Paths are dotted, as the history gives them, without quoting. */
export interface Rename {
  version: number;
  from: string;
  to: string;
}

const STRENGTH: MaskKind[] = ["ignore", "redact", "hash"];

/** Decides each column's mask from its name, and from every name that it has had or will have. */
export class Masks {
  private readonly rules: { name: string; kind: MaskKind; matches: (path: string) => boolean }[];
  private readonly renames: [string, string][];

  constructor(masks: Record<string, MaskKind>, renames: Rename[]) {
    this.rules = Object.entries(masks).map(([name, kind]) => ({ name, kind, matches: matcher(name) }));
    this.renames = renames.flatMap(({ from, to }): [string, string][] => [
      [plainPath(from), plainPath(to)],
      [plainPath(to), plainPath(from)],
    ]);
  }

  get isEmpty(): boolean {
    return this.rules.length === 0;
  }

  /** Where several masks apply, the one that keeps least wins. */
  kindOf(path: string[]): MaskKind | null {
    const names = this.aliases(path.join("."));
    return STRENGTH.find((kind) => this.rules.some((rule) => rule.kind === kind && names.some(rule.matches))) ?? null;
  }

  /** The plain names that match no column of any of these schemas. */
  unknownNames(schemas: Schema[]): string[] {
    const known = schemas.flatMap((schema) => columnPaths(schema)).flatMap((path) => this.aliases(path));
    return this.rules.filter((rule) => !rule.name.includes("*") && !known.some(rule.matches)).map(({ name }) => name);
  }

  /** Every name that the column at this path has had, in lower case. */
  aliases(path: string): string[] {
    const names = new Set([path.toLowerCase()]);
    // A set visits what is added to it meanwhile. Each rename is used once per name, and can't make a path deeper.
    for (const name of names) {
      for (const [from, to] of this.renames) {
        const renamed = name === from || name.startsWith(`${from}.`) ? to + name.slice(from.length) : name;
        if (renamed.split(".").length <= name.split(".").length || name === from) names.add(renamed);
      }
    }
    return [...names];
  }
}

/** Every column and nested field, dotted. Arrays and maps add no part to a path. */
export function columnPaths(type: DataType, prefix = ""): string[] {
  if (typeof type === "string") return [];
  if (type.type === "array") return columnPaths(type.elementType, prefix);
  if (type.type === "map") return [...columnPaths(type.keyType, prefix), ...columnPaths(type.valueType, prefix)];
  return type.fields.flatMap(({ name, type }) => [prefix + name, ...columnPaths(type, `${prefix}${name}.`)]);
}

/** The renames that column mapping shows between two schemas, whether or not a commit in the archive names them. */
export function renamesBetween(before: Schema, after: Schema): Rename[] {
  const earlier = new Map(physicalPaths(before));
  return physicalPaths(after).flatMap(([physical, to]) => {
    const from = earlier.get(physical);
    return from === undefined || from === to ? [] : { version: 0, from, to };
  });
}

function physicalPaths(type: DataType, physical = "", logical = ""): [string, string][] {
  if (!isStruct(type)) return childTypes(type).flatMap((child) => physicalPaths(child, physical, logical));
  return type.fields.flatMap(({ name, physicalName = name, type }): [string, string][] => [
    [physical + physicalName, logical + name],
    ...physicalPaths(type, `${physical}${physicalName}.`, `${logical}${name}.`),
  ]);
}

// Spark names the steps into an array or a map in a rename's path.
function plainPath(path: string): string {
  return path.toLowerCase().replace(/\.(element|key|value)(?=\.)/g, "");
}

/** A plain name is a path from the top. A pattern matches a whole path, or a field's own name at any depth. */
function matcher(name: string): (path: string) => boolean {
  const wanted = name.toLowerCase().replaceAll("`", "");
  if (!wanted.includes("*")) return (path) => path === wanted || path === plainPath(wanted);
  return (path) => matchesPattern(wanted, path) || matchesPattern(wanted, path.slice(path.lastIndexOf(".") + 1));
}

/** `*` stands for any text. Case does not count. */
export function matchesPattern(pattern: string, text: string): boolean {
  const [first = "", ...rest] = pattern.toLowerCase().split("*");
  const last = rest.pop();
  const lower = text.toLowerCase();
  if (last === undefined) return lower === first;
  let at = lower.startsWith(first) ? first.length : -1;
  for (const part of rest) {
    const found = at < 0 ? -1 : lower.indexOf(part, at);
    at = found < 0 ? -1 : found + part.length;
  }
  return at >= 0 && at <= lower.length - last.length && lower.endsWith(last);
}
