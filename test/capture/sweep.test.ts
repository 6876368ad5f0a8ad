// The Nth call to the table's store or to the archive fails, for every N in a capture and in a baseline.
import { randomUUID } from "node:crypto";
import { expect, test } from "@jest/globals";
import { commitsOf } from "../../src/archive/recording/commits.js";
import type { Database, Queryable } from "../../src/archive/database/database.js";
import { takeBaselines } from "../../src/capture/baseline.js";
import { capture } from "../../src/capture/capture.js";
import type { CaptureContext } from "../../src/capture/context.js";
import { enrol } from "../../src/capture/enrol.js";
import { poll } from "../../src/capture/poll.js";
import { AuditError } from "../../src/model/errors.js";
import { StorageSource } from "../../src/sources/storage/storage-source.js";
import { localStore } from "../../src/stores/local.js";
import { useWatcher, type Watched } from "../support/watcher.js";
import { never, settingsOf } from "../support/archive.js";
import { relayedKysely } from "../support/relayed-kysely.js";

const watch = useWatcher();
const SETTINGS = { key: "id", start: 1 };
const FAULT = "The sweep failed this call.";

type Through = <T>(kind: "unreachable" | "archive", call: () => Promise<T>) => Promise<T>;

/** The same context, with each call to the store, each statement, and each BEGIN and COMMIT made `through` a function. */
function intercepted(context: CaptureContext, through: Through): CaptureContext {
  const wrap = <T extends object>(kind: "unreachable" | "archive", target: T) =>
    Object.fromEntries(
      Object.entries(target).map(([name, method]) => [
        name,
        (...args: unknown[]) => through(kind, () => method(...args)),
      ]),
    ) as T;
  const wrapQueries = <T extends Queryable>({ db, ...methods }: T) => ({
    ...wrap("archive", methods),
    db: relayedKysely((query) => through("archive", () => db.executeQuery(query))),
  });
  const real = context.database;
  const database: Database = {
    ...real,
    ...wrapQueries({ db: real.db, query: real.query }),
    transaction: (work, signal) =>
      through("archive", () =>
        real.transaction(async (transaction) => {
          const result = await work(wrapQueries(transaction));
          return through("archive", async () => result);
        }, signal),
      ),
  };
  const store = wrap("unreachable", localStore);
  const source = new StorageSource(context.engine, async ({ location }) => ({ root: location, store }));
  return { ...context, database, sources: { of: async () => source, close: () => source.close() } };
}

/** All that is stored of each version's diff, and of each baseline. */
async function stored(t: Watched) {
  const parts = await t.archive.query(
    `SELECT part, jsonb_agg(fact ORDER BY fact)::text AS facts FROM (
       SELECT CASE op WHEN 'snapshot' THEN 'baseline ' ELSE 'version ' END || version AS part,
         jsonb_build_array(op, key, before, after) AS fact FROM audit.changes WHERE table_name = $1
       UNION ALL SELECT 'version ' || version, jsonb_build_array(status, inserted, updated, deleted)
       FROM audit.commits WHERE table_name = $1 AND status <> 'pending'
       UNION ALL SELECT CASE kind WHEN 'baseline' THEN 'baseline ' ELSE 'version ' END || version, to_jsonb(kind)
       FROM audit.ledger WHERE table_name = $1 AND kind IN ('capture', 'baseline', 'gap')
       -- The view would hide rows whose version was never recorded.
       UNION ALL SELECT 'orphans', to_jsonb(batch_id) FROM archive.blocks WHERE batch_id NOT IN (SELECT id FROM archive.batches)
     ) facts GROUP BY part`,
    t.name,
  );
  return Object.fromEntries(parts.map(({ part, facts }) => [part, facts]));
}

/** Each is given a table that has been polled, and says whether it succeeded. */
const WORK = {
  async capture(context: CaptureContext, { table, commits }: Polled) {
    return (await capture(context, table, commits, never)).failures.length === 0;
  },
  async baseline(context: CaptureContext, { table }: Polled) {
    return (await takeBaselines(context, table, false, never)).error === null;
  },
};

type Polled = Awaited<ReturnType<typeof polledAfresh>>;

async function polledAfresh(t: Watched) {
  const { context } = t.archive;
  t.settings.name = randomUUID();
  const { table } = await poll(context, await enrol(context, settingsOf(t.entry), never), never);
  return { table, commits: await commitsOf(context.database, table, {}) };
}

test.each([
  ["capture", "takes effect, but its answer is lost", ["version 1", "version 2"]],
  ["capture", "fails, as does each later one", ["version 1", "version 2"]],
  ["baseline", "takes effect, but its answer is lost", ["baseline 1"]],
  ["baseline", "fails, as does each later one", ["baseline 1"]],
] as const)("where a %s's Nth call %s, it is stored whole or not at all", async (name, fault, expectedParts) => {
  const [work, staysDown] = [WORK[name], fault.startsWith("fails")];
  const t = watch("vectors-restore", SETTINGS, 2);
  expect(await work(t.archive.context, await polledAfresh(t))).toBe(true);
  const whole = await stored(t);
  expect(Object.keys(whole).sort()).toEqual(expectedParts);

  const kinds = new Set<string>();
  let polled: Polled | null = null;
  // The last round has fewer calls than N, so it meets no fault.
  for (let n = 1, calls = 0; calls >= n - 1; n++) {
    polled ??= await polledAfresh(t);
    calls = 0;
    const context = intercepted(t.archive.context, async (kind, call) => {
      if (++calls < n || (calls > n && !staysDown)) return call();
      if (!staysDown) await call();
      kinds.add(kind);
      throw new AuditError(kind, FAULT);
    });
    const succeeded = await work(context, polled).catch((error) => (expect(error.message).toBe(FAULT), false));
    const parts = await stored(t);
    if (calls < n) expect(succeeded).toBe(true);
    if (succeeded) expect({ n, ...parts }).toEqual({ n, ...whole });
    else expect({ n, ...whole }).toMatchObject({ n, ...parts });
    // While nothing is stored, the next round is this one's retry.
    if (Object.keys(parts).length === 0) continue;

    expect(await work(t.archive.context, polled)).toBe(true);
    expect({ n, ...(await stored(t)) }).toEqual({ n, ...whole });
    await t.expectVerified();
    polled = null;
  }
  expect([...kinds].sort()).toEqual(["archive", "unreachable"]);
});
