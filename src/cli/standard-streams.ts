// Sees every failed write to stdout and stderr, so that no command reports success for output that was lost.
import { closeSync, fstatSync, writeFileSync } from "node:fs";
import { AuditError, codeOf, messageOf } from "../model/errors.js";

const CAUSES: Record<string, string> = {
  ENOSPC: "the disk that it goes to is full. Free space there",
  EDQUOT: "the disk quota is used up. Free space there",
  EFBIG: "the file has reached its size limit. Send it elsewhere",
};

export class StandardStream {
  /** What the first write that failed ended with. */
  cause: unknown;
  private readonly isFile: boolean;

  constructor(
    private readonly name: "stdout" | "stderr",
    private readonly stream = process[name],
  ) {
    stream.on("error", (error) => this.failed(error));
    this.isFile = fstatSync(stream.fd).isFile();
    if (!this.isFile) return;
    // Where a disk fills in mid-write, Node takes the part that fitted for the whole.
    stream._write = (chunk: Buffer, _, done): void => {
      try {
        writeFileSync(stream.fd, chunk);
      } catch (error) {
        return done(error as Error);
      }
      done();
    };
  }

  /** Waits for all that was written, and says if any of it was lost. */
  async flush(): Promise<AuditError | null> {
    // Even an empty write fails on a full device, so one is made only to wait behind others.
    if (this.stream.writableLength > 0) await new Promise((resolve) => this.stream.write("", resolve));
    await new Promise(setImmediate);
    try {
      // A network file system may report a failed write only now.
      if (this.isFile && this.name === "stdout") closeSync(this.stream.fd);
    } catch (error) {
      this.failed(error);
    }
    if (this.cause === undefined) return null;
    const cause = CAUSES[codeOf(this.cause) ?? ""] ?? `${messageOf(this.cause)}. Send it elsewhere`;
    return new AuditError("limit", `The output to ${this.name} is incomplete: ${cause}, and run the command again.`);
  }

  // A reader that has gone has all that it wants, as `head` does.
  private failed(error: unknown): void {
    if (codeOf(error) !== "EPIPE") this.cause ??= error;
  }
}
