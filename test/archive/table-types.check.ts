// Never run: the compiler checks it in every build, and fails on an expected error that does not come.
import type { Queryable } from "../../src/archive/database/database.js";
import { jsonb } from "../../src/archive/database/expressions.js";
import type { TableSettings } from "../../src/model/settings.js";

export function whatCompiles({ db }: Queryable, settings: TableSettings) {
  db.updateTable("archive.commits").set({ retry_at: null });
  db.updateTable("archive.tables").set({ settings: jsonb(settings) });
  db.selectFrom("archive.commits").select("version").where("status", "=", "gap");

  // @ts-expect-error Who made a commit is archived.
  db.updateTable("archive.commits").set({ user_name: "someone else" });
  // @ts-expect-error So is a change.
  db.updateTable("archive.blocks").set({ keys: [] });
  // @ts-expect-error So is the ledger, also where one column is named.
  db.updateTable("archive.ledger").set("recorded_by", "someone else");
  // @ts-expect-error A table keeps its name.
  db.updateTable("archive.tables").set({ name: "other" });
  // @ts-expect-error A view is only read.
  db.updateTable("audit.commits").set({ operation: "WRITE" });
  // @ts-expect-error A document goes through jsonb().
  db.updateTable("archive.tables").set({ settings });
  // @ts-expect-error There is no such status.
  db.selectFrom("archive.commits").select("version").where("status", "=", "done");
  // @ts-expect-error There is no such column.
  db.selectFrom("archive.commits").select("author");
}
