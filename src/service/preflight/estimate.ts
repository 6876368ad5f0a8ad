// Roughly what enrolling a table stores. Commit metrics are advisory and rows vary, so it is an order of magnitude.
import type { HistoryEntry } from "../../model/history.js";
import type { DataType } from "../../model/schema.js";
import { type TableSettings, wantsBaselines } from "../../model/settings.js";
import type { TableDescription } from "../../model/source.js";

/** A change's key and its share of the index. */
const BYTES_PER_CHANGE = 40;
/** What a block's compression leaves of a row. */
const COMPRESSED_SHARE = 0.25;
/** Its history entry, batch and ledger entry. */
const BYTES_PER_VERSION = 2000;

// As Spark and delta-rs spell them, without case or underscores. Rows that an UPDATE or DELETE only copied are left out.
const MUTATED = /^num(updatedrows|deletedrows|targetrows(updated|deleted))$/;
const MERGED_IN = /^numtargetrowsinserted$/;
const WRITTEN = /^num(outputrows|addedrows)$/;

export interface Estimate {
  versions: number;
  changes: number;
  /** 0 if none is taken. */
  baselineRows: number;
  isBaselineDeclined: boolean;
  bytes: number;
}

/** `entries` are the first of the versions to archive, and stand for the rest. */
export function estimate(
  settings: TableSettings,
  description: TableDescription,
  rowsNow: number,
  entries: HistoryEntry[],
  latest: number,
): Estimate {
  const first = entries[0]?.version ?? latest;
  const versions = latest - first + 1;
  const total = (count: (sum: (names: RegExp) => number) => number): number =>
    Math.round((entries.reduce((rows, entry) => rows + count(metricSum(entry)), 0) * versions) / (entries.length || 1));
  const mutations = total((sum) => sum(MUTATED));
  const written = total((sum) => sum(MERGED_IN) || (sum(MUTATED) > 0 ? 0 : sum(WRITTEN)));
  const inserts = first === 0 ? Math.max(written, rowsNow) : written;
  const changes = { all: inserts + mutations, mutations, commits: 0 }[settings.capture];

  const wantsBaseline = first > 0 && wantsBaselines(settings);
  const isBaselineDeclined = wantsBaseline && settings.snapshot === "auto" && rowsNow > settings.snapshotMaxRows;
  const baselineRows = wantsBaseline && !isBaselineDeclined ? rowsNow : 0;
  const rowBytes = BYTES_PER_CHANGE + COMPRESSED_SHARE * jsonBytes(description.schema);
  const bytes = Math.round((changes + baselineRows) * rowBytes + versions * BYTES_PER_VERSION);
  return { versions, changes, baselineRows, isBaselineDeclined, bytes };
}

function metricSum({ metrics }: HistoryEntry): (names: RegExp) => number {
  const pairs = Object.entries((JSON.parse(metrics ?? "{}") as object | null) ?? {});
  return (names) =>
    pairs.reduce(
      (sum, [name, value]) => sum + (names.test(name.replaceAll("_", "").toLowerCase()) ? Number(value) || 0 : 0),
      0,
    );
}

function jsonBytes(type: DataType): number {
  if (typeof type === "string") return /^(string|binary|timestamp|variant)/.test(type) ? 28 : 12;
  if (type.type === "array") return 3 * jsonBytes(type.elementType);
  if (type.type === "map") return 3 * (jsonBytes(type.keyType) + jsonBytes(type.valueType));
  return type.fields.reduce((bytes, field) => bytes + 8 + field.name.length + jsonBytes(field.type), 0);
}
