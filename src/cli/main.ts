#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { codeOf, toAuditError } from "../model/errors.js";
import { plain } from "../model/words.js";
import { defineArchiving } from "./archiving.js";
import { EXIT, exitCodeOf } from "./exit-codes.js";
import { defineProof } from "./proof.js";
import { defineQuestions } from "./questions.js";
import { defineRetention } from "./retention.js";
import { StandardStream } from "./standard-streams.js";
import { type Dispatch, interruption, refuseRepeats } from "./dispatch.js";

const { version, description } = JSON.parse(
  readFileSync(new URL("../../../package.json", import.meta.url), "utf8"),
) as { version: string; description: string };

const [stdout, stderr] = [new StandardStream("stdout"), new StandardStream("stderr")];

function complain(message: string): void {
  process.stderr.write(`error: ${plain(message)}\n`);
}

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
  defineRetention(program, dispatch);
  refuseRepeats(program);
  try {
    await program.parseAsync();
    return exitCode;
  } catch (thrown) {
    if (thrown instanceof CommanderError) return thrown.exitCode === 0 ? EXIT.done : EXIT.usage;
    // The reader has all that it wants, as `head` does. But a check that was cut short has not passed.
    if (codeOf(thrown) === "EPIPE") return program.args[0] === "check" ? EXIT.failed : EXIT.done;
    // It is reported below, with any that no command saw.
    if (thrown === stdout.cause || thrown === stderr.cause) return EXIT.failed;
    const error = toAuditError(thrown);
    complain(interruption.signal.aborted ? "Interrupted. Nothing partial was stored." : error.message);
    return exitCodeOf([error]);
  }
}

const exitCode = await main();
const lostOutput = await stdout.flush();
if (lostOutput) complain(lostOutput.message);
// Notes say what an answer may lack, so losing them is a failure too.
const lostNotes = await stderr.flush();
// A driver may still hold a socket open.
process.exit((lostOutput ?? lostNotes) && exitCode !== EXIT.usage ? EXIT.failed : exitCode);
