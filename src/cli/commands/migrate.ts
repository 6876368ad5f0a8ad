import { upgrade } from "../../service/upgrade.js";
import type { Invocation } from "../dispatch.js";
import { EXIT } from "../exit-codes.js";
import { withDatabase } from "../open-archive.js";

export async function run(invocation: Invocation): Promise<number> {
  const say = (level: string, message: string): void =>
    void process.stderr.write(`${level === "warn" ? "warning: " : ""}${message}\n`);
  const applied = await withDatabase(invocation, true, (database) => upgrade(database, say));
  process.stdout.write(
    applied.length > 0 ? `Applied ${applied.join(", ")}.\n` : "The archive's schema is up to date.\n",
  );
  return EXIT.done;
}
