// Spark prints a predicate's strings with no quotes, so a literal can look like anything: `(state#12 = OR)`. A predicate
// therefore stays whole or loses all but the names of its columns.
import { columnPaths, keyedColumns, type Masks } from "./masks.js";
import type { Schema } from "./schema.js";
import type { Scrubber } from "./scrub.js";

const KEYWORDS = new Set(
  "and or not in inset is null isnull isnotnull like rlike between cast as case when then else end true false".split(
    " ",
  ),
);
const TOKEN = /'(?:[^'\\]|\\.)*'|[\p{L}\p{N}_]+(?:#\d+L?)?|[^]/gu;
const NAME = /^[\p{L}_]/u;
const NO_LITERAL = /^(true|false|\[redacted(: .*)?\]|)$/s;

/** Reads predicates by the names of a table's columns. */
export class Predicates {
  private readonly paths: string[];
  private readonly words: Set<string>;
  private readonly columns: string[];

  constructor(private readonly schemas: Schema[]) {
    this.paths = [...new Set(schemas.flatMap((schema) => columnPaths(schema)))];
    this.words = new Set(this.paths.flatMap(wordsOf));
    this.columns = [...new Set(schemas.flatMap(({ fields }) => fields.map(({ name }) => name)))];
  }

  /** `(ssn#12 = 123-45-6789)` becomes `[redacted: ssn]`. */
  withoutLiterals(text: string): string {
    if (NO_LITERAL.test(text)) return text;
    const named = new Set(columnsIn(text, true));
    const isQuoted = (name: string): boolean =>
      [`\`${name}\``, `${name}#`].some((form) => /\W/.test(name) && text.includes(form));
    const columns = this.columns.filter((name) => named.has(name.toLowerCase()) || isQuoted(name));
    return columns.length > 0 ? `[redacted: ${columns.join(", ")}]` : "[redacted]";
  }

  /** Scrubs each predicate that names a masked or `doubtful` column, or one that is not known to be unmasked. */
  scrubberFor(masks: Masks, doubtful: string[] = []): Omit<Scrubber, "note"> {
    const keyed = this.schemas.flatMap((schema) => keyedColumns(schema));
    const guarded = [
      ...this.paths.filter((path) => masks.kindOf([path]) !== null),
      ...keyed.filter((path) => masks.keyRules(path).length > 0).map((path) => path.join(".")),
      ...doubtful,
    ];
    // A struct can be compared whole, so its name counts as its masked field's does.
    const secret = new Set(guarded.flatMap((path) => masks.aliases(path)).flatMap(wordsOf));
    const namesASecret = (text: string): boolean =>
      wordsOf(text).some((word) => secret.has(word) || masks.kindOf([word]) !== null);
    const isPlain = (text: string): boolean => {
      const columns = columnsIn(text, false);
      return columns.length > 0 && columns.every((name) => this.words.has(name)) && !namesASecret(text);
    };
    return {
      expression: (text) => (isPlain(text) ? text : this.withoutLiterals(text)),
      parameter: (text) => (namesASecret(text) ? this.withoutLiterals(text) : text),
    };
  }
}

/** Spark marks each column with an id. Elsewhere, it is any name outside quotes that is no function and no alias. */
function columnsIn(text: string, withStructs: boolean): string[] {
  const tokens = text.toLowerCase().match(TOKEN) ?? [];
  const marked = tokens.filter((token) => NAME.test(token) && token.includes("#"));
  if (marked.length > 0) return marked.map((token) => token.split("#")[0] ?? "");
  const isCalled = (index: number): boolean => tokens[index + 1] === "(" || (tokens[index + 1] === "." && !withStructs);
  return tokens.filter((token, index) => NAME.test(token) && !KEYWORDS.has(token) && !isCalled(index));
}

export function wordsOf(text: string): string[] {
  return text.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];
}
