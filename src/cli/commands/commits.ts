import { pagesOf } from "../../archive/cursor.js";
import { commitsQuery, listedTable } from "../../archive/listings.js";
import { onlyColumns, writeListing } from "../../report/listing.js";
import { painterFor } from "../../report/terminal.js";
import { EXIT } from "../exit-codes.js";
import { type ListingInvocation, parseFilter, resolveColumns } from "../listing-filter.js";
import { readArchive } from "../open-archive.js";

const ON_A_TERMINAL = [
  "version",
  "committed_at",
  "operation",
  "user_name",
  "status",
  "inserted",
  "updated",
  "deleted",
  "gap_reason",
];

export async function run(invocation: ListingInvocation): Promise<number> {
  const filter = parseFilter(invocation);
  await readArchive(invocation, async (transaction) => {
    const table = await listedTable(transaction, invocation.args[0]);
    const { sql, parameters } = await commitsQuery(
      transaction,
      table,
      await resolveColumns(transaction, table, filter),
    );
    const pages = pagesOf(transaction, sql, parameters);
    const shown = table.generation > 1 ? ["generation", ...ON_A_TERMINAL] : ON_A_TERMINAL;
    const { format } = invocation;
    await writeListing(
      process.stdout,
      format === "table" ? onlyColumns(pages, shown) : pages,
      format,
      painterFor(process.stdout, process.env),
    );
  });
  return EXIT.done;
}
