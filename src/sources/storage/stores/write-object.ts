import { mkdir, open, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { AuditError, codeOf, messageOf } from "../../../model/errors.js";

/** Writes a new file at a local path. It never overwrites one. */
export async function writeObject(
  location: string,
  bytes: Uint8Array,
  _env: NodeJS.ProcessEnv,
  signal: AbortSignal,
): Promise<void> {
  signal.throwIfAborted();
  if (location.includes("://")) throw new AuditError("unsupported", `${location} is not a local path.`);
  try {
    await mkdir(dirname(location), { recursive: true });
    const file = await open(location, "wx");
    try {
      await file.writeFile(bytes);
      await file.sync();
    } catch (error) {
      await rm(location, { force: true });
      throw error;
    } finally {
      await file.close();
    }
  } catch (error) {
    const code = codeOf(error);
    if (code === "EEXIST") throw new AuditError("usage", `${location} exists already. Choose another name.`);
    throw new AuditError(
      "permission",
      `Can't write ${location} (${code ?? messageOf(error)}). Choose a writable folder.`,
    );
  }
}
