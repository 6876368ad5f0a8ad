/** A DuckDB connection and a folder for one piece of work. Temporary tables and files go when the work ends. */
export interface Workspace {
  readonly folder: string;
  /** Aborts on shutdown and on the capture's time-out. It also interrupts a running statement. */
  readonly signal: AbortSignal;
  /** `parameters` fill `$1`, `$2`…. Errors are `AuditError`s that quote no value. */
  run(sql: string, parameters?: (string | number | bigint)[]): Promise<void>;
  /** For metadata and counts, never for rows. BIGINT arrives as `bigint`, a list as an array, a struct as an object. */
  query<Row>(sql: string, parameters?: (string | number | bigint)[]): Promise<Row[]>;
  /** Says how large the largest piece is that must be read whole, such as a row group, so that memory allows for it. */
  expectBlocksOf(bytes: number, rows: number): Promise<void>;
  /** Says that one value may be this large, so that a row over the limit is refused before it fills the memory. */
  expectValuesOf(bytes: number): void;
}
