import { resolve } from "node:path";
import { AuditError } from "../model/errors.js";
import { parseSize } from "./units.js";

const LEAST_MEMORY_BYTES = 128 * 2 ** 20;

/** What delta-audit itself takes from the environment. Each cloud's SDK reads its own variables. */
export interface Environment {
  databaseUrl: string | undefined;
  dataDir: string;
  maskKey: string | undefined;
  spillRoot: string | undefined;
  memoryLimitBytes: number | undefined;
}

/** A variable without the newline that a secret file often ends in. An empty one counts as unset. */
export function variable(env: NodeJS.ProcessEnv, name: string): string | undefined {
  return env[name]?.trim() || undefined;
}

export function readEnvironment(env: NodeJS.ProcessEnv, dataDirFlag?: string): Environment {
  const memory = variable(env, "DELTA_AUDIT_MEMORY_LIMIT");
  const memoryLimitBytes = memory === undefined ? undefined : (parseSize(memory) ?? 0);
  if (memoryLimitBytes !== undefined && memoryLimitBytes < LEAST_MEMORY_BYTES) {
    throw new AuditError("usage", "DELTA_AUDIT_MEMORY_LIMIT must be a size of at least 128MB, such as 512MB or 2GB.");
  }
  const spillRoot = variable(env, "DELTA_AUDIT_SPILL_DIR");
  return {
    databaseUrl: variable(env, "DATABASE_URL"),
    dataDir: resolve(dataDirFlag ?? variable(env, "DELTA_AUDIT_DATA_DIR") ?? ".delta-audit"),
    maskKey: variable(env, "DELTA_AUDIT_MASK_KEY"),
    spillRoot: spillRoot && resolve(spillRoot),
    memoryLimitBytes,
  };
}
