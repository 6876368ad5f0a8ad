import { type Command, Option } from "commander";
import { commaList, type Dispatch, formatOption } from "./dispatch.js";

/** The commands that fill and run the archive. */
export function defineArchiving(program: Command, dispatch: Dispatch): void {
  program.commandsGroup("Archiving:");
  program
    .command("sync")
    .description("capture all that is new in these tables, then exit")
    .argument("[table...]", "a path, a URL, catalog.schema.table, or a name from the config or the archive")
    .option("--config <file>", "take the tables, or the settings of those given, from this file")
    .option("--name <name>", "the table's name in the archive")
    .option("--key <a,b>", "the columns that identify a row", commaList)
    .action(dispatch(() => import("./commands/sync.js")));
  program
    .command("serve")
    .description("poll and capture on a schedule, with Redis, and serve /metrics, /healthz and /readyz")
    .requiredOption("--config <file>", "the tables and their settings")
    .addOption(
      new Option("--role <role>", "what this process does").choices(["all", "scheduler", "worker"]).default("all"),
    )
    .action(dispatch(() => import("./commands/serve.js")));
  program
    .command("migrate")
    .description("create or upgrade the archive's schema")
    .action(dispatch(() => import("./commands/migrate.js")));
  program
    .command("status")
    .description("show each table's lag, gaps and errors")
    .argument("[name...]", "only these tables")
    .addOption(formatOption())
    .action(dispatch(() => import("./commands/status.js")));
}
