import type { Writable } from "node:stream";
import { parse, stringify } from "lossless-json";
import { parse as parseArray } from "postgres-array";
import type { Pages } from "./listing.js";
import { type Paint, plain, write } from "./terminal.js";

/** A row of `audit.changes`, as Postgres prints it. */
type Change = Record<string, string | null | undefined>;

/** Writes rows of `audit.changes` like a diff, under a heading for each commit. Returns how many there were. */
export async function writeChangeDiff(
  out: Writable,
  pages: Pages,
  columnOrder: string[],
  paint: Paint,
): Promise<number> {
  const places = new Map(columnOrder.map((name, place) => [name, place]));
  const values = (json: string | null | undefined): Map<string, string> => {
    const members = Object.entries(parse(json ?? "{}") as object);
    members.sort(([a], [b]) => (places.get(a) ?? places.size) - (places.get(b) ?? places.size));
    return new Map(members.map(([name, value]) => [name, plain(stringify(value) ?? "null")]));
  };
  const inline = (row: Iterable<[string, string]>): string =>
    [...row].map(([name, value]) => `${plain(name)}=${value}`).join("  ");

  function lines(change: Change): string[] {
    if (!change.before && !change.after) return [paint("dim", `  ${change.op} (values erased)`)];
    const [before, after] = [values(change.before), values(change.after)];
    if (change.op === "insert") return [paint("green", `  + ${inline(after)}`)];
    if (change.op === "delete") return [paint("red", `  - ${inline(before)}`)];
    if (change.op === "snapshot") return [paint("dim", `  = ${inline(after)}`)];
    const changed = parseArray(change.changed_columns ?? "{}");
    const identity = change.key ? values(change.key) : [...after].filter(([name]) => !changed.includes(name));
    return [
      paint("yellow", `  ~ ${inline(identity)}`) +
        (change.paired_by === "inferred" ? paint("dim", "  (inferred)") : ""),
      ...changed.map(
        (name) =>
          `      ${plain(name)}: ${paint("red", before.get(name) ?? "null")} → ${paint("green", after.get(name) ?? "null")}`,
      ),
    ];
  }

  let count = 0;
  let previous = "";
  for await (const { columns, rows } of pages) {
    let text = "";
    for (const row of rows) {
      const change: Change = Object.fromEntries(columns.map(({ name }, at) => [name, row[at]]));
      const title = heading(change);
      if (title !== previous) text += `${count > 0 ? "\n" : ""}${paint("bold", title)}\n`;
      previous = title;
      text += `${lines(change).join("\n")}\n`;
      count++;
    }
    await write(out, text);
  }
  return count;
}

function heading({ generation, version, op, operation, user_name: user, committed_at: time }: Change): string {
  const commit = `${generation === "1" ? "" : `generation ${generation}, `}version ${version}`;
  if (op === "snapshot") return `${commit}  baseline: the table's rows after this version`;
  return plain(
    [
      commit,
      operation ?? "unknown operation",
      user ?? "user not recorded",
      time ? `${time.slice(0, 19)} UTC` : "time not known",
    ].join("  "),
  );
}
