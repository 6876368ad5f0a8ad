// Where a value is archived. It uses only the `audit` schema, so it works for a reader's role.
import { isLosslessNumber, parse } from "lossless-json";
import { foldedSql, foldText } from "../../model/folding.js";
import { canonicalNumber } from "../../model/json-text.js";
import { KnownValues } from "../../model/known-values.js";
import { textsOf } from "../../model/scrub.js";
import { pagesOf } from "../database/cursor.js";
import type { Transaction } from "../database/database.js";

export interface Sought {
  value: string;
  /** The hashes that a `hash` mask could have made of it. */
  hashes: string[];
}

/** The value is all of a stored value, stands as whole words within one, or is stored as its hash. */
type Match = "whole" | "within" | "hashed";

export interface Occurrences {
  /** A dotted path. A commit's own text is `(user_metadata)` or `(parameters)`, and a ledger entry's `(note)`. */
  column: string;
  match: Match;
  /** Changes, commits or ledger entries. */
  count: number;
  generation: number;
  firstVersion: number | null;
  lastVersion: number | null;
}

const NUMBER = /^-?\d{1,400}(\.\d{1,400})?$/;

/** It reads all of the table's changes and commits. */
export async function findValue(
  transaction: Transaction,
  table: string,
  { value, hashes }: Sought,
): Promise<Occurrences[]> {
  const folded = foldText(value);
  const number = NUMBER.test(folded) ? canonicalNumber(folded) : null;
  const [known, hashed] = [new KnownValues([value]), new Set(hashes)];
  const matchOf = (text: string): Match | null => {
    if (hashed.has(text)) return "hashed";
    if (foldText(text) === folded) return "whole";
    return known.foundIn(text).length > 0 && !/^[0-9a-f]{64}$/.test(text) ? "within" : null;
  };
  const found = new Map<string, Occurrences>();
  const count = (places: [string, Match | null][], generation: Text, version: Text): void => {
    const at = version === null ? null : Number(version);
    for (const [key, [column, match]] of new Map(places.map((place) => [JSON.stringify([generation, place]), place]))) {
      if (match === null) continue;
      const one = found.get(key) ?? {
        column,
        match,
        count: 0,
        generation: Number(generation),
        firstVersion: at,
        lastVersion: at,
      };
      const versions = [one.firstVersion, one.lastVersion, at].filter((v) => v !== null);
      const [firstVersion, lastVersion] =
        versions.length > 0 ? [Math.min(...versions), Math.max(...versions)] : [null, null];
      found.set(key, { ...one, count: one.count + 1, firstVersion, lastVersion });
    }
  };
  function* inRow(json: unknown, path: string): Generator<[string, Match | null]> {
    if (typeof json === "string") yield [path, matchOf(json)];
    else if (isLosslessNumber(json)) yield [path, canonicalNumber(json.value) === number ? "whole" : null];
    else if (Array.isArray(json)) for (const element of json) yield* inRow(element, path);
    else if (typeof json === "object" && json !== null) {
      for (const [name, member] of Object.entries(json)) {
        // A map's keys are values too.
        if (path) yield [path, matchOf(name)];
        yield* inRow(member, path ? `${path}.${name}` : name);
      }
    }
  }

  // Postgres passes on the rows that have the value's letters and digits in order, whatever stands between them.
  const characters = Array.from(number ?? folded).filter((character) => /[\p{L}\p{N}]/u.test(character));
  const pattern = characters.slice(0, 64).join(String.raw`(?:[^a-z0-9]|\\[a-z])*`);
  const changes = `SELECT generation, version, before, after FROM audit.changes,
      LATERAL (SELECT concat(before, after) OFFSET 0) stored(text)
    WHERE table_name = $1 AND (${foldedSql("text", value)} ~ $2 OR $3 <> '' AND text ~ $3)`;
  const hashPattern = hashes.map((hash) => hash.slice(0, 8)).join("|");
  for await (const { rows } of pagesOf(transaction, changes, [table, pattern, hashPattern])) {
    for (const [generation = null, version = null, ...sides] of rows) {
      count(
        sides.flatMap((side) => (side === null ? [] : [...inRow(parse(side), "")])),
        generation,
        version,
      );
    }
  }

  const commits = "SELECT generation, version, user_metadata, parameters, raw FROM audit.commits WHERE table_name = $1";
  for await (const { rows } of pagesOf(transaction, commits, [table])) {
    for (const [generation = null, version = null, userMetadata = null, parameters = null, raw = null] of rows) {
      const { expression, parameter, note } = textsOf({ userMetadata, parameters, raw });
      const places = [
        ...[...expression, ...parameter].map((text): [string, Match | null] => ["(parameters)", matchOf(text)]),
        ...note.map((text): [string, Match | null] => ["(user_metadata)", matchOf(text)]),
      ];
      count(places, generation, version);
    }
  }

  const notes = "SELECT generation, version, note FROM audit.ledger WHERE table_name = $1 AND note IS NOT NULL";
  for await (const { rows } of pagesOf(transaction, notes, [table])) {
    for (const [generation = null, version = null, note] of rows)
      count([["(note)", matchOf(note ?? "")]], generation, version);
  }
  return [...found.values()].sort((a, b) => a.generation - b.generation || a.column.localeCompare(b.column, "en"));
}

type Text = string | null;
