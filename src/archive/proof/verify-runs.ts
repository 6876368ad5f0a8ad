import type { Queryable } from "../database/database.js";

export async function lastVerifyRun(database: Queryable): Promise<{ finishedAt: Date; failed: boolean } | null> {
  const [run] = await database.query<{ finishedAt: Date; failed: boolean }>(
    `SELECT finished_at AS "finishedAt", failure IS NOT NULL AS failed FROM archive.verify_runs ORDER BY id DESC LIMIT 1`,
  );
  return run ?? null;
}

/** The receipt of the last run that passed and wrote one. */
export async function lastGoodReceipt(database: Queryable): Promise<string | null> {
  const [run] = await database.query<{ receipt: string }>(
    "SELECT receipt FROM archive.verify_runs WHERE failure IS NULL AND receipt IS NOT NULL ORDER BY id DESC LIMIT 1",
  );
  return run?.receipt ?? null;
}

export async function recordVerifyRun(
  database: Queryable,
  failure: string | null,
  receipt: string | null,
): Promise<void> {
  await database.query("INSERT INTO archive.verify_runs (failure, receipt) VALUES ($1, $2)", [failure, receipt]);
}
