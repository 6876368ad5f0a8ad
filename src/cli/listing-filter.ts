import type { Queryable } from "../archive/database.js";
import { columnNames, type ListedTable, type ListingFilter, uncertainties } from "../archive/listings.js";
import { parseWhen } from "../config/when.js";
import { AuditError } from "../model/errors.js";
import { sameName } from "../model/schema.js";
import type { Format } from "../report/listing.js";
import { plain, versionRange } from "../report/terminal.js";
import type { Invocation } from "./dispatch.js";

const OPS = ["insert", "update", "delete", "snapshot"];
const MOST_NOTES = 10;

export interface ListingInvocation extends Invocation<[name: string]> {
  from?: string;
  to?: string;
  generation?: number;
  user?: string;
  op?: string[];
  column?: string[];
  format: Format;
}

/** The filter that the flags ask for, with columns as they were typed. */
export function parseFilter({ from, to, generation, user, op, column }: ListingInvocation): ListingFilter {
  const bound = (typed: string | undefined, end: "earliest" | "latest"): number | string | undefined => {
    const when = typed === undefined ? undefined : parseWhen(typed);
    return when && ("version" in when ? when.version : when[end]);
  };
  const ops = op?.map((name) => name.toLowerCase());
  const unknown = ops?.find((name) => !OPS.includes(name));
  if (unknown) throw new AuditError("usage", `--op ${unknown} is none of: ${OPS.join(", ")}.`);
  const filter = { from: bound(from, "earliest"), to: bound(to, "latest"), generation, user, ops, columns: column };
  const order = (value: number | string | undefined): number =>
    typeof value === "string" ? Date.parse(value) : (value ?? NaN);
  if (typeof filter.from === typeof filter.to && order(filter.from) > order(filter.to)) {
    throw new AuditError("usage", `--from ${from} is after --to ${to}. Swap them.`);
  }
  return filter;
}

/** With each column as the archive spells it. A misspelt one would find nothing, which reads as "never changed". */
export async function resolveColumns(
  database: Queryable,
  table: ListedTable,
  filter: ListingFilter,
): Promise<ListingFilter> {
  if (!filter.columns) return filter;
  const known = await columnNames(database, table);
  const columns = filter.columns.flatMap((typed) => {
    const names = known.filter((name) => sameName(name, typed));
    if (names.length > 0) return names;
    throw new AuditError(
      "usage",
      `${table.name} has never had a column "${typed}". Its columns are: ${known.slice(0, 50).join(", ")}.`,
    );
  });
  return { ...filter, columns };
}

/** Says on stderr which versions in the range have no changes to show, and why. */
export async function noteUncertainties(database: Queryable, table: ListedTable, filter: ListingFilter): Promise<void> {
  const all = await uncertainties(database, table, filter);
  const notes = all.slice(0, MOST_NOTES).map(({ generation, first, last, why }) => {
    const versions = `${table.generation > 1 ? `generation ${generation}, ` : ""}${versionRange(first, last)}`;
    return `the changes of ${versions} are ${why === "pending" ? "still pending" : `missing: a gap (${why})`}`;
  });
  if (all.length > MOST_NOTES)
    notes.push(`${all.length - MOST_NOTES} more runs of versions are missing: see "delta-audit commits"`);
  for (const note of notes) process.stderr.write(`note: ${plain(note)}.\n`);
}
