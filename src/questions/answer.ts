// What every question gives back. Questions use only the `audit` schema, so they work for a reader's role.
import type { TextRows } from "../model/text-rows.js";

export type CaveatCode =
  | "gap"
  | "pending"
  | "not_stored"
  | "before_archive"
  | "expired"
  | "stale"
  | "dropped"
  | "erased"
  | "filtered"
  | "clock"
  | "no_user"
  | "unknown_user"
  | "unpaired"
  | "masked"
  | "unreadable";

/** A reason why an answer may be incomplete: a row of `audit.caveats`, with its table. */
export interface Caveat {
  table_name: string;
  code: CaveatCode;
  generation: number | null;
  first_version: number | null;
  last_version: number | null;
  message: string;
}

/** Its rows are read as they are needed, so take them before the question's transaction ends. */
export interface Answer<Page = TextRows> {
  caveats: Caveat[];
  rows: AsyncIterable<Page> | Page[];
  /** How the question was understood, such as which version a time is. */
  remarks?: string[];
  /** What to say where there is no row. It names the last poll. */
  ifEmpty?: string;
}
