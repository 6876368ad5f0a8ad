import { pagesOf } from "../../archive/cursor.js";
import { changesQuery, columnNames, listedTable } from "../../archive/listings.js";
import { writeChangeDiff } from "../../report/change-diff.js";
import { writeListing } from "../../report/listing.js";
import { painterFor } from "../../report/terminal.js";
import { EXIT } from "../exit-codes.js";
import { type ListingInvocation, noteUncertainties, parseFilter, resolveColumns } from "../listing-filter.js";
import { readArchive } from "../open-archive.js";

export async function run(invocation: ListingInvocation): Promise<number> {
  const filter = parseFilter(invocation);
  const paint = painterFor(process.stdout, process.env);
  await readArchive(invocation, async (transaction) => {
    const table = await listedTable(transaction, invocation.args[0]);
    const { sql, parameters } = await changesQuery(
      transaction,
      table,
      await resolveColumns(transaction, table, filter),
    );
    const pages = pagesOf(transaction, sql, parameters);
    if (invocation.format !== "table") await writeListing(process.stdout, pages, invocation.format, paint);
    else if ((await writeChangeDiff(process.stdout, pages, await columnNames(transaction, table), paint)) === 0) {
      process.stderr.write("No archived change matches.\n");
    }
    await noteUncertainties(transaction, table, filter);
  });
  return EXIT.done;
}
