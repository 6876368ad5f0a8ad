// npm run bench -- [SCENARIO…] [--runs N]. docs/performance.md gives the method.
import { availableParallelism, cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { startPostgres } from "../test/support/servers.js";
import { backlog } from "./scenarios/backlog.js";
import { insert, insertByText, merge } from "./scenarios/bulk.js";
import { optimize, peakMemory, wideUpdate } from "./scenarios/footprint.js";
import { growth } from "./scenarios/growth.js";
import { caveats, largeArchive, rebuild, startUp } from "./scenarios/questions.js";
import { notification, rules } from "./scenarios/rules.js";
import { companyDay, secondWorker } from "./scenarios/service.js";
import { smallUpdate } from "./scenarios/small-update.js";
import { upgrade } from "./scenarios/upgrade.js";
import { warehouseUpdate } from "./scenarios/warehouse.js";
import type { Bench } from "./support/archive.js";

const SCENARIOS: Record<string, (bench: Bench) => Promise<void>> = {
  "small-update": smallUpdate,
  warehouse: warehouseUpdate,
  insert,
  "insert-text-key": insertByText,
  merge,
  backlog,
  optimize,
  memory: peakMemory,
  "wide-update": wideUpdate,
  "second-worker": secondWorker,
  "company-day": companyDay,
  upgrade,
  growth,
  rebuild,
  "large-archive": largeArchive,
  caveats,
  "start-up": startUp,
  rules,
  notification,
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { runs: { type: "string", default: "3" } },
});
const unknown = positionals.find((name) => !(name in SCENARIOS));
if (unknown) throw new Error(`There is no scenario ${unknown}. They are: ${Object.keys(SCENARIOS).join(", ")}.`);

// Durable, and sized as a small production server would be.
const postgres = await startPostgres({ settings: { shared_buffers: "1GB", max_wal_size: "8GB" } });
console.log(
  `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`,
);
try {
  for (const name of positionals.length > 0 ? positionals : Object.keys(SCENARIOS)) {
    console.log(`\n${name}`);
    await SCENARIOS[name]!({ serverUrl: postgres.url, runs: Number(values.runs) });
  }
} finally {
  await postgres.remove();
}
