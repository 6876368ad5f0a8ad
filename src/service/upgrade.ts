// Migrating, with word of how far a long upgrade has come.
import type { Database } from "../archive/database/database.js";
import { migrate } from "../archive/database/migrate.js";
import type { MoveProgress } from "../archive/database/released-changes.js";
import type { Telemetry } from "../model/telemetry.js";
import { counted } from "../model/words.js";

const SAY_EVERY_MS = 5000;

export function upgrade(database: Database, say: Telemetry["log"], signal?: AbortSignal): Promise<string[]> {
  let said = { at: -Infinity, moved: -1 };
  const onProgress = ({ moved, total, altered }: MoveProgress): void => {
    if (altered.length > 0) {
      say(
        "warn",
        `The rows of ${counted(altered.length, "version")} did not match the ledger, and were moved as they are. Run "delta-audit verify".`,
      );
    }
    if (moved === said.moved || (moved < total && performance.now() - said.at < SAY_EVERY_MS)) return;
    said = { at: performance.now(), moved };
    say("info", `Moved ${moved.toLocaleString("en-US")} of ${counted(total, "change")} into blocks.`);
  };
  return migrate(database, { onProgress }, signal);
}
