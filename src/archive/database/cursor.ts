import type { Database, TextRows, Transaction } from "./database.js";

const PAGE_BYTES = 4 * 2 ** 20;
const MOST_ROWS = 5000;

let cursors = 0;

/** A read-only transaction that sees one moment of the archive, and prints times in UTC. */
export function reading<T>(
  database: Database,
  work: (transaction: Transaction) => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  return database.transaction(async (transaction) => {
    await transaction.script(
      `SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;
       SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; SET LOCAL extra_float_digits = 1;
       SET LOCAL cursor_tuple_fraction = 1; SET LOCAL jit = off`,
    );
    return work(transaction);
  }, signal);
}

/** A query's rows in pages of bounded size. There is always a first page, which names the columns. */
export async function* pagesOf(
  transaction: Transaction,
  sql: string,
  parameters: unknown[] = [],
): AsyncGenerator<TextRows> {
  const cursor = `page_${cursors++}`;
  await transaction.queryText(`DECLARE ${cursor} NO SCROLL CURSOR FOR ${sql}`, parameters);
  for (let wanted = 20; ;) {
    const page = await transaction.queryText(`FETCH ${wanted} FROM ${cursor}`);
    yield page;
    if (page.rows.length < wanted) break;
    const bytes = page.rows.flat().reduce((sum, value) => sum + (value?.length ?? 0), 1);
    wanted = Math.max(1, Math.min(MOST_ROWS, wanted * 4, Math.floor((wanted * PAGE_BYTES) / bytes)));
  }
  await transaction.queryText(`CLOSE ${cursor}`);
}
