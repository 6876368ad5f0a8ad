import type { Command } from "commander";
import type { Dispatch } from "./dispatch.js";

/** The commands that work on the ledger. */
export function defineProof(program: Command, dispatch: Dispatch): void {
  program.commandsGroup("Proof and privacy:");
  program
    .command("verify")
    .description("recompute the ledger, and check that every version is accounted for")
    .argument("[name]", "only this table")
    .action(dispatch(() => import("./commands/verify.js")));
}
