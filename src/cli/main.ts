#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { codeOf, toAuditError } from "../model/errors.js";
import { plain } from "../report/terminal.js";
import { defineArchiving } from "./archiving.js";
import { EXIT, exitCodeOf } from "./exit-codes.js";
import { defineProof } from "./proof.js";
import { defineQuestions } from "./questions.js";
import { type Dispatch, interruption } from "./dispatch.js";

const { version, description } = JSON.parse(
  readFileSync(new URL("../../../package.json", import.meta.url), "utf8"),
) as { version: string; description: string };

async function main(): Promise<number> {
  let exitCode: number = EXIT.done;
  const program = new Command("delta-audit")
    .description(description)
    .version(version)
    .option("--data-dir <folder>", "the embedded archive, used without DATABASE_URL (default: .delta-audit)")
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError('Run "delta-audit help" or "delta-audit help COMMAND" for the usage.')
    .exitOverride();
  const dispatch: Dispatch = (load) =>
    async function (this: Command) {
      const { run } = await load();
      exitCode = await run({ args: this.processedArgs, ...this.optsWithGlobals<Record<string, unknown>>() } as never);
    };
  defineArchiving(program, dispatch);
  defineQuestions(program, dispatch);
  defineProof(program, dispatch);
  try {
    await program.parseAsync();
    return exitCode;
  } catch (thrown) {
    if (thrown instanceof CommanderError) return thrown.exitCode === 0 ? EXIT.done : EXIT.usage;
    // The reader has all that it wants, as `head` does.
    if (codeOf(thrown) === "EPIPE") return EXIT.done;
    const error = toAuditError(thrown);
    process.stderr.write(
      `error: ${interruption.signal.aborted ? "Interrupted. Nothing partial was stored." : plain(error.message)}\n`,
    );
    return exitCodeOf([error]);
  }
}

// A failed write is seen by the code that made it.
process.stdout.on("error", () => undefined);
const exitCode = await main();
// Exit once the output is out, though a driver may still hold a socket open.
process.stdout.write("", () => process.stderr.write("", () => process.exit(exitCode)));
