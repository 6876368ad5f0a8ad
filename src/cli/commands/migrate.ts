import { migrate } from "../../archive/database/migrate.js";
import type { Invocation } from "../dispatch.js";
import { EXIT } from "../exit-codes.js";
import { withDatabase } from "../open-archive.js";

export async function run(invocation: Invocation): Promise<number> {
  const applied = await withDatabase(invocation, true, migrate);
  process.stdout.write(
    applied.length > 0 ? `Applied ${applied.join(", ")}.\n` : "The archive's schema is up to date.\n",
  );
  return EXIT.done;
}
