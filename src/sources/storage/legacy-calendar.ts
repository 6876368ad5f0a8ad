// Spark 2, and later ones in LEGACY mode, wrote days before 1582-10-15 in the Julian calendar. DuckDB does not rebase.
import { refuse } from "../../rows/duckdb-errors.js";
import type { ParquetFooter } from "./parquet-footer.js";

export interface Calendar {
  legacyDates: boolean;
  legacyInt96: boolean;
  /** Old timestamps were shifted in the writer's time zone. */
  inUtc: boolean;
}

/** Julian 0000-03-01, in days since 1970. */
const JULIAN_ORIGIN = -719_470;

export function calendarOf({ writer }: ParquetFooter): Calendar {
  const [major = Infinity, minor = 0] = writer["org.apache.spark.version"]?.split(".").map(Number) ?? [];
  return {
    legacyDates: major < 3 || "org.apache.spark.legacyDateTime" in writer,
    legacyInt96: major < 3 || (major === 3 && minor < 1) || "org.apache.spark.legacyINT96" in writer,
    inUtc: /^(Etc\/)?(UTC|GMT|UCT|Z|Zulu|Universal|[+-]00:00)$/.test(writer["org.apache.spark.timeZone"] ?? "UTC"),
  };
}

export function rebaseDate(date: string): string {
  return `CASE WHEN ${date} < DATE '1582-10-15' THEN ${date} + ${daysAhead(date)} ELSE ${date} END`;
}

export function rebaseTimestamp(timestamp: string, { inUtc }: Calendar): string {
  if (inUtc) {
    const rebased = `${timestamp} + to_days(${daysAhead(`${timestamp}::DATE`)})`;
    return `CASE WHEN ${timestamp} < TIMESTAMP '1582-10-15' THEN ${rebased} ELSE ${timestamp} END`;
  }
  const refusal = refuse(
    "unsupported",
    "A data file holds a timestamp before 1900 in Spark's legacy calendar, written outside UTC, which only Spark can convert. Read this table through a warehouse.",
  );
  return `CASE WHEN ${timestamp} < TIMESTAMP '1900-01-01' THEN ${refusal} ELSE ${timestamp} END`;
}

// The calendars drift a day apart in each century year that 400 does not divide.
function daysAhead(date: string): string {
  const century = `floor((${date} - DATE '1970-01-01' - (${JULIAN_ORIGIN})) / 36525)`;
  return `(2 - ${century} + floor(${century} / 4))::INTEGER`;
}
