// What Postgres raises, in words that name the cure.
import { AuditError, codeOf, messageOf } from "../../model/errors.js";

/** A legal hold refused a removal. */
const HELD = "DA423";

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
  if (code === "DA403") return ["permission", message];
  if (code === "DA404") return ["not_found", message];
  if (code === "DA409" || code === HELD) return ["unsupported", message];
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
  // A transaction of our own that is read-only gives the same code, for a user's statement that writes.
  if (code === "25006") {
    return [
      "archive",
      `Postgres refused: ${message}. Nothing was stored. If it is a standby, list the primary in DATABASE_URL.`,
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
