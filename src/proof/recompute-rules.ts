// The ledger's entries that describe no version: settings, the table's own row, coverage, generations, and notes.
import { isDeepStrictEqual } from "node:util";
import type { Transaction } from "../archive/database/database.js";
import { arrayHash, type Text, valuesHash } from "./ledger-hashes.js";
import type { ChainEntry, StoredTable } from "./recompute-chain.js";
import { elements, hex, utc } from "./stored-text.js";

type Detail = Record<string, unknown>;
type RuleEntry = Pick<ChainEntry, "position" | "kind" | "detail" | "digest">;

/** Settings that are on the record, as they are when unset. Any other counts where an entry has it. */
const UNSET: Detail = {
  location: null,
  key: null,
  mask: null,
  maskTags: null,
  capture: null,
  snapshot: null,
  start: null,
  acceptFilters: null,
  writerTimeZone: null,
  automation: null,
  noise: null,
  rules: null,
  retain: null,
  lifted: [],
};
const WEAKEST_FIRST: unknown[] = ["none", "hash", "redact", "ignore"];

interface Stored {
  settings: unknown;
  location: string;
  enrolledAt: Text;
  row: string;
  entries: RuleEntry[];
  generations: { generation: number; first: number; enrolled: number }[];
  notes: { position: number; salt: Text; text: Text }[];
  spans: { row: string; endsAtNext: boolean }[];
}

const listOf = (query: string, order: string): string =>
  `(SELECT coalesce(jsonb_agg(listed ORDER BY ${order}), '[]') FROM (${query}) listed)`;

const STORED = `
  SELECT settings, location, ${utc("enrolled_at")} AS "enrolledAt",
    ${elements("location, source, description, key_columns, mask_key_check, twin_of, enrolled_at AT TIME ZONE 'UTC'")} AS row,
    ${listOf(
      `SELECT position, kind, detail, ${hex("digest")} AS digest FROM archive.ledger
       WHERE table_id = t.id AND kind IN ('settings', 'unmask', 'erasure', 'expiry', 'forget', 'table', 'coverage')`,
      "listed.position",
    )} AS entries,
    ${listOf(
      "SELECT generation, first_version AS first, enrolled_version AS enrolled FROM archive.generations WHERE table_id = t.id",
      "generation",
    )} AS generations,
    ${listOf("SELECT position, salt, to_jsonb(text)::text AS text FROM archive.notes WHERE table_id = t.id", "listed.position")} AS notes,
    ${listOf(
      `SELECT id, ${elements("id, name, location, state, reason, masks, started_at AT TIME ZONE 'UTC'")} AS row,
         ended_at IS NOT DISTINCT FROM lead(started_at) OVER (ORDER BY id) AS "endsAtNext"
       FROM archive.coverage WHERE lower(name) = lower(t.name)`,
      "id",
    )} AS spans
  FROM archive.tables t WHERE id = $1`;

/** It takes the entries as they are stored. Whether they are genuine is for the chain to show. */
export class Rules {
  private readonly notes: Map<number, Stored["notes"][number]>;
  /** By position, the hash of what the latest erasure or expiry left of a note. */
  private readonly rewrittenNotes: Detail = {};
  /** Made at enrolment, or by the upgrade from release 0.1.0, whose looser rules apply to the entries before it. */
  private readonly firstTableEntry: RuleEntry | undefined;
  private readonly liftedUnasked = new Set<number>();

  private constructor(private readonly stored: Stored) {
    this.notes = new Map(stored.notes.map((note) => [note.position, note]));
    for (const { detail } of this.entries("erasure", "expiry", "forget"))
      Object.assign(this.rewrittenNotes, detail.notes);
    this.firstTableEntry = this.entries("table")[0];
    const unmasked = new Set(this.entries("unmask").map(({ position }) => position));
    this.entries("settings").forEach(({ position, detail }, index, settings) => {
      const earlier = settings[index - 1]?.detail;
      if (earlier && liftsMask(earlier, detail) && !unmasked.has(position - 1)) this.liftedUnasked.add(position);
    });
  }

  static async load(transaction: Transaction, table: StoredTable): Promise<Rules> {
    const [stored] = (await transaction.query<Stored>(STORED, [table.id])) as [Stored];
    return new Rules({
      ...stored,
      entries: stored.entries.map((entry) => ({ ...entry, detail: objectOf(entry.detail) })),
    });
  }

  get firstVersions(): Map<number, number> {
    return new Map(this.stored.generations.map(({ generation, first }) => [generation, first]));
  }

  /** What a person wrote with an entry. The oldest erasures hold it themselves. */
  noteOf({ position, detail }: ChainEntry): Text {
    const note: unknown = "note" in detail ? JSON.parse(this.notes.get(position)?.text ?? "null") : detail.reason;
    return typeof note === "string" ? note : null;
  }

  entryProblem(entry: ChainEntry): string | null {
    const { position, kind, detail } = entry;
    const isBound = position > (this.firstTableEntry?.position ?? Infinity);
    if (kind === "generation" && !this.isGenerationTrue(entry)) {
      return "the generation's first or enrolled version was altered";
    }
    if (isBound && this.liftedUnasked.has(position)) return "a mask was taken off with no unmask entry";
    if (isBound && kind === "waiver" && ("waived_by" in detail || "waived_at" in detail)) {
      return "the waiver claims another author or time than its entry has";
    }
    return this.isNoteTrue(entry) ? null : "the entry's note was altered, added or removed";
  }

  /** In the order of their texts, as `audit.verify` gives them. */
  tableProblem(): string | null {
    const { spans, row, enrolledAt } = this.stored;
    const stored = spans.map((span) => span.endsAtNext && arrayHash([span.row]));
    const recorded = this.entries("coverage").map(({ digest }) => digest);
    if (!isDeepStrictEqual(stored, recorded)) return "the record of when the table was watched was altered";
    const rows = this.entries("table");
    if (rows.at(-1)?.digest !== arrayHash([row]) || rows.some(({ detail }) => detail.enrolled_at !== enrolledAt)) {
      return "the table's key, source, description or enrolment was altered";
    }
    return this.areSettingsRecorded() ? null : "the table's settings are not those in its ledger";
  }

  private entries(...kinds: string[]): RuleEntry[] {
    return this.stored.entries.filter((entry) => kinds.includes(entry.kind));
  }

  private isGenerationTrue({ generation, version, detail }: ChainEntry): boolean {
    const stored = this.stored.generations.find((candidate) => candidate.generation === generation);
    const enrolled = detail.enrolled_version ?? objectOf(this.firstTableEntry?.detail.enrolled_versions)[generation];
    return stored?.first === version && stored.enrolled === enrolled;
  }

  private isNoteTrue({ position, detail }: ChainEntry): boolean {
    const note = this.notes.get(position);
    if (!note || !("note" in detail)) return !note && !("note" in detail);
    const hash = valuesHash(note.salt, [note.text, null, null]);
    return hash !== null && hash === (this.rewrittenNotes[position] ?? detail.note);
  }

  private areSettingsRecorded(): boolean {
    const recorded = { ...UNSET, ...this.entries("settings").at(-1)?.detail };
    const settings = { ...UNSET, ...objectOf(this.stored.settings) };
    const isKept = ([key, value]: [string, unknown]): boolean =>
      key === "note" || isDeepStrictEqual(value, settings[key] ?? null);
    return recorded.location === this.stored.location && Object.entries(recorded).every(isKept);
  }
}

function liftsMask(earlier: Detail, later: Detail): boolean {
  const listed = (lifted: unknown): unknown[] => (lifted === undefined ? [] : [lifted].flat());
  const stays = ([name, was]: [string, unknown]): boolean =>
    Object.entries(objectOf(later.mask)).some(
      ([other, kind]) =>
        other.toLowerCase() === name.toLowerCase() && WEAKEST_FIRST.indexOf(kind) >= WEAKEST_FIRST.indexOf(was),
    );
  const wasLifted = (column: unknown): boolean => listed(earlier.lifted).some((old) => isDeepStrictEqual(old, column));
  return !listed(later.lifted).every(wasLifted) || !Object.entries(objectOf(earlier.mask)).every(stays);
}

function objectOf(value: unknown): Detail {
  return { ...(value as object) };
}
