// The seam between the archive's queries and Postgres, which is a server or embedded.
import { AuditError, codeOf, messageOf } from "../../model/errors.js";

export interface Queryable {
  /** bigint arrives as a number, timestamptz as a Date and jsonb parsed: select row values as text, to keep them exact. */
  query<Row>(sql: string, parameters?: unknown[]): Promise<Row[]>;
}

export interface TextColumn {
  name: string;
  /** The Postgres type's oid. */
  type: number;
}

/** Values as Postgres prints them. */
export interface TextRows {
  columns: TextColumn[];
  rows: (string | null)[][];
}

export interface Transaction extends Queryable {
  /** One statement only. */
  queryText(sql: string, parameters?: unknown[]): Promise<TextRows>;
  /** Any number of statements, and returns the last one's rows. */
  script<Row>(sql: string): Promise<Row[]>;
  /** A binary `COPY`. Each piece holds whole tuples, and an `AuditError` in reading them is passed on as it is. */
  copyIn(target: string, tuples: AsyncIterable<Buffer>): Promise<void>;
}

export interface Database extends Queryable {
  readonly isEmbedded: boolean;
  /** Commits if `work` resolves. An abort rolls back. The embedded archive runs nothing else meanwhile. */
  transaction<T>(work: (transaction: Transaction) => Promise<T>, signal?: AbortSignal): Promise<T>;
  close(): Promise<void>;
}

export interface DatabaseOptions {
  /** Without it, the archive is embedded, in `dataDir`. */
  url?: string;
  dataDir: string;
  /** Whether an embedded archive that does not exist is made. */
  create: boolean;
  connections?: number;
  /** How long a writer that holds up this one may send nothing, before its transaction is ended. */
  frozenWriterSeconds?: number;
}

/** What stands before and after the tuples of a binary `COPY`. */
export const COPY_HEADER = Buffer.from("PGCOPY\n\xff\r\n\0".padEnd(19, "\0"), "latin1");
export const COPY_TRAILER = Buffer.from([0xff, 0xff]);

export async function openDatabase(options: DatabaseOptions): Promise<Database> {
  if (options.url) return (await import("./postgres.js")).openPostgres(options.url, options);
  return (await import("./embedded.js")).openEmbedded(options.dataDir, options.create);
}

/** An error that Postgres raised. Its detail and context can quote rows, so only the message is kept. */
export class PostgresError extends AuditError {
  constructor(
    readonly sqlState: string,
    readonly postgresMessage: string,
  ) {
    super(...explain(sqlState, postgresMessage));
  }
}

/** `null` if the error did not come from Postgres itself. */
export function fromPostgres(error: unknown): PostgresError | null {
  const code = codeOf(error);
  return code && "severity" in (error as object) ? new PostgresError(code, messageOf(error)) : null;
}

function explain(code: string, message: string): ConstructorParameters<typeof AuditError> {
  // Classes DA4xx are raised by our own SQL, in its own words.
  if (code === "DA400") return ["usage", message];
  if (code === "DA404") return ["not_found", message];
  if (code === "DA409") return ["unsupported", message];
  // PgBouncer gives one code for all of its refusals.
  if (code.startsWith("28") || code === "3D000" || (code === "08P01" && /authentication|no such/i.test(message))) {
    return [
      "archive",
      `Postgres refused the connection: ${message}. Check the user, password and database in DATABASE_URL.`,
    ];
  }
  if (code === "42501") {
    return [
      "permission",
      `Postgres refused: ${message}. Connect as a user with the role that this needs (docs/roles.md).`,
    ];
  }
  if (code === "53100") return ["archive", "The archive's disk is full. Give Postgres more space."];
  if (code.startsWith("54")) {
    return [
      "limit",
      `A row is beyond what Postgres can store (${message}). Leave its largest column out with an "ignore" mask.`,
    ];
  }
  if (/^(22|23|42|XX|P0)/.test(code)) {
    return [
      "internal",
      `Postgres refused a statement (${code}): ${code.startsWith("22") ? message.replace(/".*"/s, "…") : message}`,
    ];
  }
  return ["archive", `Postgres failed (${code}): ${message}. Nothing partial was stored; try again.`];
}
