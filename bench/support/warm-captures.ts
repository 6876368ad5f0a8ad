import { enrol } from "../../src/capture/enrol.js";
import { syncTable } from "../../src/capture/sync.js";
import { tableSettings } from "../../src/config/settings.js";
import { silentTelemetry as telemetry } from "../../src/model/telemetry.js";
import { Engine } from "../../src/rows/engine.js";
import { openSources } from "../../src/sources/open.js";
import { type Bench, foundIn, withArchive } from "./archive.js";
import { repeat, type Run, timed } from "./results.js";

/**
 * The poll, diff and transaction for a table's last version, in a process that is up, as a worker is. Each run is of a
 * table that the process has not seen, so the log is read from its checkpoint each time. A first run is not counted.
 */
export function warmCaptures(
  bench: Bench,
  location: { path: string } | { table: string },
  count: number,
  env: NodeJS.ProcessEnv = {},
) {
  return withArchive(bench, async (archive) => {
    const engine = new Engine();
    const sources = openSources({ engine, telemetry, env });
    const context = { database: archive.database, engine, telemetry, maskKey: undefined, sources };
    let run = 0;
    const runs = await repeat(count + 1, async (): Promise<Run> => {
      const settings = tableSettings(
        { ...location, name: `t${run++}`, key: ["id"], start: "latest", snapshot: "never" },
        {},
        "/",
      );
      const { signal } = new AbortController();
      await enrol(context, settings, signal);
      return {
        seconds: await timed(() => syncTable(context, settings, signal)),
        found: await foundIn(archive, settings.name),
      };
    });
    await Promise.all([sources.close(), engine.close()]);
    return runs.slice(1);
  });
}
