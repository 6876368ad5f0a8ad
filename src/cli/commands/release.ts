import { writeLines } from "../../report/terminal.js";
import { quotedMatters, releaseHold } from "../../retention/holds.js";
import type { Invocation } from "../dispatch.js";
import { EXIT } from "../exit-codes.js";
import { withDatabase } from "../open-archive.js";

export async function run(invocation: Invocation<[name: string]> & { matter: string }): Promise<number> {
  const request = { table: invocation.args[0], matter: invocation.matter };
  const { table, matter, others } = await withDatabase(invocation, false, (database) => releaseHold(database, request));
  const rest = others.length > 0 ? ` It is still held for ${quotedMatters(others)}.` : "";
  writeLines(process.stdout, [`${table}: released the hold for ${quotedMatters([matter])}.${rest}`]);
  return EXIT.done;
}
