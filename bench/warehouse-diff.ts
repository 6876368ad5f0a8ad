// Times a small diff of a large table on local Spark, in two ways: `npx tsx bench/warehouse-diff.ts [ROWS]`.
import { silentTelemetry } from "../src/model/telemetry.js";
import { Engine } from "../src/rows/engine.js";
import { resolveAccess } from "../src/sources/databricks/access.js";
import { readHistory } from "../src/sources/databricks/history.js";
import { readShapes } from "../src/sources/databricks/shape.js";
import { WarehouseTable } from "../src/sources/databricks/table.js";
import { diffByTimeTravel } from "../src/sources/databricks/time-travel.js";
import { Tokens } from "../src/sources/databricks/tokens.js";
import { Warehouse } from "../src/sources/databricks/warehouse.js";
import { startWarehouse } from "../test/warehouse/warehouse.js";

const ROWS = Number(process.argv[2] ?? 2_000_000);
const FILES = 50;
const ROUNDS = 3;
const NAME = "default.bench";

const spark = await startWarehouse({ tinyTables: false });
try {
  await spark.sql(
    `CREATE TABLE ${NAME} AS SELECT id, concat('customer ', id) AS name, sha2(string(id), 256) AS note, id % 97 AS region,
       CAST(id / 100 AS DECIMAL(18,2)) AS balance, id / 7 AS score, timestamp_seconds(1700000000 + id) AS seen, id % 2 = 0 AS active
     FROM range(0, ${ROWS}, 1, ${FILES})`,
    `UPDATE ${NAME} SET balance = balance + 1 WHERE id < 1000`,
  );
  await compareDiffs();
} finally {
  await spark.close();
}

/** One UPDATE of 1,000 rows, with and without picking out the files that differ first. */
async function compareDiffs() {
  const { signal } = new AbortController();
  const access = await resolveAccess({}, spark.env);
  const endpoint = { access, httpPath: access.httpPath!, tokens: new Tokens(access), timeoutSeconds: 1800 };
  const warehouse = new Warehouse({ ...endpoint, telemetry: silentTelemetry }, 1);
  const table = new WarehouseTable({ name: NAME, location: NAME } as any, warehouse, {}, silentTelemetry, signal);
  const update = { ...(await readHistory(table, null, "latest")).entries[0]!, generation: 1 };
  const engine = new Engine();
  for (const hasFiles of [false, true]) {
    const seconds: number[] = [];
    for (let round = 0; round < ROUNDS; round++) {
      await engine.withWorkspace(signal, async (workspace) => {
        const shape = { ...(await readShapes(table, [1], workspace))[0]!, hasFiles };
        const start = performance.now();
        const { added } = await diffByTimeTravel(table, [update], { before: shape, after: shape }, workspace);
        seconds.push((performance.now() - start) / 1000);
        const [found] = await workspace.query<{ n: bigint }>(`SELECT count(*) AS n FROM (${added.query})`);
        if (found?.n !== 1000n) throw new Error(`The diff has ${found?.n} rows, not 1000`);
      });
    }
    const median = seconds.sort((a, b) => a - b)[ROUNDS >> 1]!;
    console.log(`diff of ${hasFiles ? "the files that differ" : "both whole versions"}: ${median.toFixed(1)} s`);
  }
  await Promise.all([engine.close(), warehouse.close()]);
}
