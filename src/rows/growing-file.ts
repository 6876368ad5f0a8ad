import { open, stat } from "node:fs/promises";
import { setTimeout } from "node:timers/promises";
import { toAuditError } from "../model/errors.js";

const PIECE_BYTES = 2 ** 18;
const LOOK_EVERY_MS = 20;

/** A file that a running statement appends to, and that can be read meanwhile. */
export class GrowingFile {
  private hasEnded = false;
  private readonly ended: Promise<void>;

  constructor(
    readonly path: string,
    readonly written: Promise<void>,
  ) {
    const end = (): void => void (this.hasEnded = true);
    this.ended = written.then(end, end);
  }

  /** Waits until it has this many bytes or is whole. It throws if the writing has failed by then. */
  async reach(bytes: number): Promise<void> {
    do await this.moment();
    while (!this.hasEnded && ((await stat(this.path).catch(() => null))?.size ?? 0) < bytes);
    if (this.hasEnded) await this.written;
  }

  /** All of it, once it exists. It ends only if the writing succeeds, and stops early if that fails. */
  async *read(): AsyncGenerator<Buffer> {
    try {
      const file = await open(this.path);
      try {
        for (;;) {
          // Noted before the read: only after the writer's end does an empty read mean the file's end.
          const isWhole = this.hasEnded;
          if (isWhole) await this.written;
          const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(PIECE_BYTES));
          if (bytesRead > 0) yield buffer.subarray(0, bytesRead);
          else if (isWhole) return;
          else await this.moment();
        }
      } finally {
        await file.close();
      }
    } catch (error) {
      // A writer that fails may take its file away, and has the truer cause.
      throw toAuditError(
        await this.written.then(
          () => error,
          (cause: unknown) => cause,
        ),
      );
    }
  }

  private moment(): Promise<void> {
    return Promise.race([this.ended, setTimeout(LOOK_EVERY_MS)]);
  }
}
