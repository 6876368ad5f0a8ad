import { afterAll } from "@jest/globals";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const cleanups: (() => unknown)[] = [];

afterAll(async () => {
  for (const cleanup of cleanups.reverse()) await cleanup();
});

/** Runs when the test file ends, latest first. */
export function afterFile(cleanup: () => unknown) {
  cleanups.push(cleanup);
}

export function scratchFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "delta-audit-test-")));
  afterFile(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
