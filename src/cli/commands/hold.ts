import { writeLines } from "../../report/terminal.js";
import { placeHold, quotedMatters } from "../../retention/holds.js";
import type { Invocation } from "../dispatch.js";
import { EXIT } from "../exit-codes.js";
import { withDatabase } from "../open-archive.js";

export async function run(invocation: Invocation<[name: string]> & { matter: string }): Promise<number> {
  const request = { table: invocation.args[0], matter: invocation.matter };
  const { table, matter, isNew } = await withDatabase(invocation, false, (database) => placeHold(database, request));
  writeLines(process.stdout, [
    `${table}: ${isNew ? "now" : "already"} under a legal hold for ${quotedMatters([matter])}.`,
  ]);
  return EXIT.done;
}
