import { mkdir, mkdtemp, readdir, rm, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import { AuditError, codeOf, messageOf, spillFull } from "../model/errors.js";

const PREFIX = "delta-audit-spill-";
const HEARTBEAT_MS = 30_000;
const ABANDONED_AFTER_MS = 10 * 60_000;

/** This process's scratch folder. It holds row values, so it is private, and what a crash leaves is swept away. */
export class SpillFolder {
  private readonly heartbeat: NodeJS.Timeout;

  private constructor(
    private readonly root: string,
    readonly path: string,
  ) {
    this.heartbeat = setInterval(() => void this.beat(), HEARTBEAT_MS).unref();
  }

  static async create(root: string): Promise<SpillFolder> {
    try {
      await mkdir(root, { recursive: true });
      await sweep(root);
      return new SpillFolder(root, await mkdtemp(join(root, `${PREFIX}${await processTag()}-${process.pid}-`)));
    } catch (error) {
      if (codeOf(error) === "ENOSPC") throw spillFull();
      throw new AuditError("spill", `${messageOf(error)}. Point DELTA_AUDIT_SPILL_DIR at a writable folder.`);
    }
  }

  async remove(): Promise<void> {
    clearInterval(this.heartbeat);
    await rm(this.path, { recursive: true, force: true });
  }

  private async beat(): Promise<void> {
    const now = new Date();
    await utimes(this.path, now, now).catch(() => undefined);
    await sweep(this.root).catch(() => undefined);
  }
}

// A process id means something only inside one pid namespace, and containers may share the folder.
async function processTag(): Promise<string> {
  return String((await stat("/proc/self/ns/pid").catch(() => null))?.ino ?? 0);
}

async function sweep(root: string): Promise<void> {
  const ownTag = await processTag();
  for (const name of (await readdir(root)).filter((entry) => entry.startsWith(PREFIX))) {
    const [tag, pid] = name.slice(PREFIX.length).split("-");
    const folder = await stat(join(root, name)).catch(() => null);
    if (!folder) continue;
    if ((tag === ownTag && !isRunning(Number(pid))) || Date.now() - folder.mtimeMs > ABANDONED_AFTER_MS) {
      await rm(join(root, name), { recursive: true, force: true }).catch(() => undefined);
    }
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) !== "ESRCH";
  }
}
