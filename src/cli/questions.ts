import type { Command } from "commander";
import { commaList, type Dispatch, formatOption, wholeNumber } from "./dispatch.js";

/** The commands that read the archive. */
export function defineQuestions(program: Command, dispatch: Dispatch): void {
  const listing = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .argument("<name>", "the table's name in the archive")
      .option("--from <when>", "a version or a time, inclusive: 12, 2026-03-01, 7d")
      .option("--to <when>", "a version or a time, inclusive")
      .option("--generation <n>", "of a table that was dropped and created again", wholeNumber)
      .option("--user <user>", "only commits by this user")
      .option("--op <op>", "only insert, update, delete or snapshot", commaList)
      .option("--column <column>", "only updates of this column", commaList)
      .addOption(formatOption());

  program.commandsGroup("Auditing:");
  listing("commits", "list a table's commits: who, when and what").action(
    dispatch(() => import("./commands/commits.js")),
  );
  listing("changes", "list a table's inserts, updates and deletes").action(
    dispatch(() => import("./commands/changes.js")),
  );
  program
    .command("sql")
    .description("run a read-only query on the archive")
    .argument("<query>", "such as: select * from audit.tables")
    .addOption(formatOption())
    .action(dispatch(() => import("./commands/sql.js")));
}
