// Kysely's driver, and a `Database` on it. postgres.ts and embedded.ts each supply the connections.
import type { CompiledQuery, DatabaseConnection, Driver, QueryResult, TransactionSettings } from "kysely";
import type { TextRows } from "../../model/text-rows.js";
import { compile, type Database, type Transaction } from "./database.js";
import { Kysely, PostgresAdapter, PostgresIntrospector, PostgresQueryCompiler } from "./kysely.js";
import type { Tables } from "./tables.generated.js";

/** One connection, which is its holder's alone until `release`. Its errors are translated. */
export interface Session extends Pick<Transaction, "script" | "copyIn"> {
  query<Row>(sql: string, parameters: unknown[]): Promise<{ rows: Row[]; affectedRows: number }>;
  queryText(sql: string, parameters: unknown[]): Promise<TextRows>;
  /** After an abort of `signal`, the transaction can't be committed. */
  begin(signal?: AbortSignal): Promise<void>;
  commit(): Promise<void>;
  /** It never fails: a connection that can't roll back is closed, which does. */
  rollBack(): Promise<void>;
  release(): void;
}

export interface Sessions {
  readonly isEmbedded: boolean;
  connect(): Promise<Session>;
  close(): Promise<void>;
}

class Connection implements DatabaseConnection {
  private state: "idle" | "in transaction" | "ended" = "idle";

  constructor(private readonly held: Session) {}

  /** A statement that came after its transaction had failed would be committed by itself. */
  get session(): Session {
    if (this.state === "ended") throw new Error("The transaction has ended.");
    return this.held;
  }

  async executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
    const { rows, affectedRows } = await this.session.query<Row>(sql, [...parameters]);
    return { rows, numAffectedRows: BigInt(affectedRows) };
  }

  streamQuery(): never {
    throw new Error("Long results are read with pagesOf, which keeps their values exact.");
  }

  async begin(signal?: AbortSignal): Promise<void> {
    if (this.state !== "idle") throw new Error("Transactions don't nest.");
    this.state = "in transaction";
    await this.held.begin(signal);
  }

  end(how: "commit" | "rollBack"): Promise<void> {
    this.state = "ended";
    return this.held[how]();
  }

  release(): void {
    this.state = "ended";
    this.held.release();
  }
}

function driverOn(sessions: Sessions): Driver {
  return {
    init: () => Promise.resolve(),
    acquireConnection: async () => new Connection(await sessions.connect()),
    async beginTransaction(connection: Connection, { isolationLevel, accessMode }: TransactionSettings) {
      await connection.begin();
      const modes = [isolationLevel && `isolation level ${isolationLevel}`, accessMode].filter(Boolean);
      if (modes.length > 0) await connection.session.script(`SET TRANSACTION ${modes.join(", ")}`);
    },
    commitTransaction: (connection: Connection) => connection.end("commit"),
    rollbackTransaction: (connection: Connection) => connection.end("rollBack"),
    releaseConnection: (connection: Connection) => Promise.resolve(connection.release()),
    destroy: () => sessions.close(),
  };
}

/** migrate.ts holds a lock of its own. Releasing Kysely's fails after a migration has, and would hide the cause. */
class Adapter extends PostgresAdapter {
  override async acquireMigrationLock(): Promise<void> {}
  override async releaseMigrationLock(): Promise<void> {}
}

export function databaseOn(sessions: Sessions): Database {
  const db = new Kysely<Tables>({
    dialect: {
      createAdapter: () => new Adapter(),
      createDriver: () => driverOn(sessions),
      createIntrospector: (kysely) => new PostgresIntrospector(kysely),
      createQueryCompiler: () => new PostgresQueryCompiler(),
    },
  });
  return {
    isEmbedded: sessions.isEmbedded,
    db,
    async query<Row>(sql: string, parameters: unknown[] = []) {
      const session = await sessions.connect();
      return (await session.query<Row>(sql, parameters).finally(() => session.release())).rows;
    },
    // Kysely's own transactions take no signal, and have no COPY.
    async transaction(work, signal) {
      signal?.throwIfAborted();
      return db.connection().execute(async (bound) => {
        const connection = await bound.getExecutor().provideConnection((own) => Promise.resolve(own as Connection));
        try {
          await connection.begin(signal);
          const result = await work(transactionOn(bound, connection));
          await connection.end("commit");
          return result;
        } catch (error) {
          await connection.end("rollBack");
          signal?.throwIfAborted();
          throw error;
        }
      });
    },
    close: () => sessions.close(),
  };
}

function transactionOn(db: Kysely<Tables>, connection: Connection): Transaction {
  return {
    db,
    query: async <Row>(sql: string, parameters: unknown[] = []) =>
      (await connection.session.query<Row>(sql, parameters)).rows,
    async queryText(statement, values) {
      const { sql, parameters } = compile(db, statement, values);
      return connection.session.queryText(sql, parameters);
    },
    script: async (sql) => connection.session.script(sql),
    copyIn: async (target, tuples) => connection.session.copyIn(target, tuples),
  };
}
