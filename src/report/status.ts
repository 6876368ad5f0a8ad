import type { Writable } from "node:stream";
import type { StatusAnswer, TableStatus } from "../questions/status.js";
import { writeListing } from "./listing.js";
import { clearValueLines, heldMaskLine } from "./masks.js";
import { type Paint, write } from "./terminal.js";
import { counted, plain } from "../model/words.js";

const [NUMBER, TEXT] = [20, 25];

export async function writeStatus(out: Writable, tables: TableStatus[], now: Date, paint: Paint): Promise<void> {
  if (tables.length === 0) return write(out, 'The archive has no table yet. Add one with "delta-audit sync PATH".\n');
  const since = (time: Date): string => span((now.getTime() - time.getTime()) / 1000);
  const columns: [string, number, (table: TableStatus) => string | number | null][] = [
    [
      "table",
      TEXT,
      (t) =>
        `${t.name}${t.generation === 1 ? "" : ` (dropped, now generation ${t.generation})`}` +
        (t.is_forgotten ? " (forgotten)" : t.state === "removed" ? " (no longer watched)" : ""),
    ],
    ["source", NUMBER, (t) => t.source_version],
    ["archived", NUMBER, (t) => t.archived_version],
    ["pending", NUMBER, (t) => t.pending],
    ["gaps", NUMBER, (t) => t.gaps],
    ["lag", TEXT, (t) => (t.oldest_pending_at ? since(t.oldest_pending_at) : t.is_stale ? "unknown" : "none")],
    ["last poll", TEXT, (t) => (t.last_polled_at ? `${since(t.last_polled_at)} ago` : "never")],
  ];
  const rows = tables.map((table) => columns.map(([, , cell]) => cell(table)?.toString() ?? null));
  await writeListing(out, [{ columns: columns.map(([name, type]) => ({ name, type })), rows }], "table", paint);

  for (const {
    name,
    gaps,
    last_error: error,
    baseline_owed: owed,
    expires_at: expiry,
    fallback_reason: fallback,
  } of tables) {
    const left = expiry && (expiry.getTime() - now.getTime()) / 1000;
    const notes = [
      error,
      left !== null &&
        left < 86_400 &&
        `VACUUM may remove the data of its pending versions ${left > 0 ? `in ${span(left)}` : "at any time"}.`,
      owed && "A baseline is owed.",
      fallback && `It has fallen back to the warehouse, whose schedule applies. ${fallback}`,
      Boolean(gaps) &&
        `"delta-audit commits" gives each gap's reason. If its files can be restored, "delta-audit retry" fills it.`,
    ].filter(Boolean);
    if (notes.length > 0)
      await write(out, `\n${paint(error ? "red" : "yellow", plain(name ?? ""))}: ${plain(notes.join(" "))}\n`);
  }
}

/** What no column of `audit.tables` shows: masks, findings, holds and receivers that need attention, and tables that could not be enrolled. */
export async function writeStatusNotes(
  out: Writable,
  { tables, masks, openFindings, notifications, holds, unarchived }: StatusAnswer,
  paint: Paint,
): Promise<void> {
  for (const state of masks) {
    const held = state.held.map((name) => heldMaskLine(state.table, name, state.mask[name] ?? ""));
    for (const line of [...clearValueLines(state), ...held]) {
      await write(out, `\n${paint("yellow", plain(state.table))}: ${plain(line)}\n`);
    }
  }
  for (const name of tables.flatMap((table) => table.name ?? [])) {
    const open = openFindings.get(name);
    if (open)
      await write(
        out,
        `\n${paint("yellow", plain(name))}: ${counted(open, "open finding")}. See "delta-audit findings --open".\n`,
      );
  }
  for (const { table, matter } of holds) {
    await write(
      out,
      `\n${paint("yellow", plain(table))}: It is under a legal hold for ${plain(JSON.stringify(matter))}.\n`,
    );
  }
  for (const { receiver, findings, since, error } of notifications) {
    const waited = `${counted(findings, "notification")} waiting, for up to ${span((Date.now() - since.getTime()) / 1000)}.`;
    const why = error ?? 'The service sends them, as does "sync --config FILE".';
    await write(out, `\n${paint(error ? "red" : "yellow", plain(receiver))}: ${waited} ${plain(why)}\n`);
  }
  for (const { name, error } of unarchived) {
    await write(out, `\n${paint("red", plain(name))} is not archived: ${plain(error)}\n`);
  }
}

/** A length of time in its largest unit. */
export function span(seconds: number): string {
  const [unit, size] = (
    [
      ["d", 86_400],
      ["h", 3600],
      ["m", 60],
    ] as const
  ).find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return `${Math.max(0, Math.floor(seconds / size))}${unit}`;
}
