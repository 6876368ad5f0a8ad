import type { Command } from "commander";
import type { Dispatch } from "./dispatch.js";

/** The commands that decide how long values stay. */
export function defineRetention(program: Command, dispatch: Dispatch): void {
  program.commandsGroup("Retention:");
  program
    .command("expire")
    .description("remove the changes that are older than retain, for good; who and when stay")
    .argument("[name]", "only this table")
    .option("--before <when>", "remove those before this time or version instead")
    .option("--time-zone <zone>", "of a typed date, such as Europe/Berlin (default: $DELTA_AUDIT_TIME_ZONE, or UTC)")
    .option("--reason <text>", "why, for the ledger")
    .option("--yes", "expire; without it, only show what would go")
    .action(dispatch(() => import("./commands/expire.js")));
  program
    .command("hold")
    .description("place a legal hold, under which nothing of the table is erased, expired or forgotten")
    .argument("<name>", "the table's name in the archive")
    .requiredOption("--matter <text>", "the case that it is for")
    .action(dispatch(() => import("./commands/hold.js")));
  program
    .command("release")
    .description("end a legal hold")
    .argument("<name>", "the table's name in the archive")
    .requiredOption("--matter <text>", "the case that it was for")
    .option("--yes", "not needed, since naming the matter says which hold ends")
    .action(dispatch(() => import("./commands/release.js")));
  program
    .command("forget")
    .description("remove all of a table's values for good, and stop archiving it; who and when stay")
    .argument("<name>", "the table's name in the archive")
    .option("--resume", "let a forgotten table be archived again, from its next version on")
    .option("--reason <text>", "why, for the ledger")
    .option("--yes", "do it; without it, only show what would happen")
    .action(dispatch(() => import("./commands/forget.js")));
}
