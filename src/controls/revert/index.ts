// `revert`: the Spark SQL that undoes one version, or the reason why that can't be written safely.
import type { Transaction } from "../../archive/database/database.js";
import { onlyRow, rowsOf } from "../../archive/database/expressions.js";
import { sql } from "../../archive/database/kysely.js";
import { widens } from "../../model/column-matching.js";
import { AuditError } from "../../model/errors.js";
import { jsonMembers } from "../../model/json-members.js";
import { columnPaths, type MaskRules } from "../../model/masks.js";
import { type Field, sameName, type Schema } from "../../model/schema.js";
import { parseName, quoteName } from "../../model/spark-names.js";
import { counted } from "../../model/words.js";
import type { Answer } from "../../questions/answer.js";
import { caveatsOf } from "../../questions/caveats.js";
import { ColumnHistory } from "../../questions/columns.js";
import { type ListedTable, listedTable } from "../../questions/tables.js";
import { hasLiteral } from "./literals.js";
import { type Change, mergeStatement } from "./statement.js";

const MOST_CHANGES = 10_000;
/** Databricks takes no longer statement. */
const LARGEST_STATEMENT_BYTES = 16 * 2 ** 20;
const RESTORE = "Delta's RESTORE can put the whole table back, while its files last.";

interface TableNow {
  located_by: "path" | "table";
  location: string;
  source_schema: Schema;
  masks: MaskRules;
  /** The columns that are masked or erased, in whole or in part. */
  hidden: string[];
  /** Those that the version dropped. */
  lost: string[];
  is_remasked: boolean;
}

interface StoredChange {
  op: Change["op"];
  before: string | null;
  after: string | null;
  changed_columns: string[] | null;
  touched_in: number | null;
  is_restored: boolean | null;
}

type Refuse = (why: string) => AuditError;

export async function askRevert(
  transaction: Transaction,
  { table: name, version }: { table: string; version: number },
): Promise<Answer<never> & { statement: string }> {
  const table = await listedTable(transaction, name);
  const refuse: Refuse = (why) =>
    new AuditError("unsupported", `Version ${version} of ${table.name} can't be undone: ${why}`);
  const history = await ColumnHistory.load(transaction, table.name);
  await assertSmall(transaction, table, version, refuse);
  const caveats = await caveatsOf(transaction, table, {
    changes: { generation: table.generation, fromVersion: version },
  });
  const lacking = caveats.find(({ code }) => ["gap", "pending", "not_stored", "expired", "filtered"].includes(code));
  if (lacking) throw refuse(`its rows, or what became of them, are not all known. ${lacking.message}`);

  const now = await onlyRow(transaction, sql<TableNow>`SELECT * FROM audit.undoing_table(${table.name}, ${version})`);
  if (now.lost.length > 0) throw refuse(`it dropped the column ${now.lost.join(", ")}. ${RESTORE}`);
  const retyped = history.runs.find(
    ({ generation, first, type, formerType }) =>
      generation === table.generation &&
      first >= version &&
      typeof type === "string" &&
      formerType !== null &&
      formerType !== type &&
      !widens(formerType, type),
  );
  if (retyped) throw refuse(`the column ${retyped.name} got another type in version ${retyped.first}. ${RESTORE}`);
  if (now.is_remasked) throw refuse("the table's masks have changed since, so its rows can't be followed.");
  const stored = await rowsOf(
    transaction,
    sql<StoredChange>`SELECT op, before::text, after::text, changed_columns, touched_in, is_restored FROM audit.undoing(${table.name}, ${version})`,
  );
  if (stored.some(({ before, after }) => (before ?? after) === null))
    throw refuse("the values of one of its rows were erased.");
  const touched = stored.filter(
    (change) => change.touched_in !== null && !(change.is_restored && now.hidden.length === 0),
  );
  if (touched.length > 0) {
    const first = Math.min(...touched.map((change) => change.touched_in ?? Infinity));
    throw refuse(
      `${counted(touched.length, "of its rows has", "of its rows have")} changed since, first in version ${first}. Undo that first, or correct them by hand.`,
    );
  }

  const { fields } = now.source_schema;
  const archived = history.schemaAt(table.generation, Infinity).fields;
  const isStored = (field: Field): boolean => {
    const own = archived.find((other) => other.name === field.name);
    return own !== undefined && columnPaths(own.type).length === columnPaths(field.type).length;
  };
  const ignored = Object.values(now.masks).includes("ignore") ? fields.filter((field) => !isStored(field)) : [];
  const known = fields.filter(
    (field) => !ignored.includes(field) && !now.hidden.includes(field.name) && hasLiteral(field.type),
  );
  const changes = changesOf(
    stored,
    history.key(table.key).map((column) => column.name),
    known,
  );
  assertValuesKnown(
    changes,
    fields.filter((field) => !known.includes(field)),
    ignored,
    now.hidden,
    refuse,
  );
  if (known.every(({ declaredType }) => declaredType))
    throw refuse("every column is masked or a CHAR, so its rows can't be found.");

  const target = quoteName(now.located_by === "path" ? ["delta", now.location] : parseName(now.location));
  if (`${target}${JSON.stringify(fields)}`.includes("${"))
    throw refuse('a name holds "${", which Spark would replace.');
  const key = known.filter((field) => history.key(table.key).some((column) => sameName(column.name, field.name)));
  const statement = mergeStatement({ table: target, version, fields, known, key, changes });
  if (Buffer.byteLength(statement) > LARGEST_STATEMENT_BYTES)
    throw refuse(`the statement would be over 16 MiB. ${RESTORE}`);
  const remarks = [
    `The SQL undoes ${counted(changes.length, "change")}. Nothing was run: read it, then run it once in Spark or Databricks.`,
  ];
  // Which generation is meant is no news here, and an erasure that matters was refused above.
  return { statement, rows: [], remarks, caveats: caveats.filter(({ code }) => code === "stale") };
}

async function assertSmall({ db }: Transaction, table: ListedTable, version: number, refuse: Refuse): Promise<void> {
  const commit = await db
    .selectFrom("audit.commits")
    .select(sql<number | null>`inserted + updated + deleted`.as("changes"))
    .where("table_name", "=", table.name)
    .where("generation", "=", table.generation)
    .where("version", "=", version)
    .executeTakeFirst();
  if (!commit)
    throw new AuditError(
      "not_found",
      `The archive has no version ${version} of ${table.name} as it is now. "delta-audit commits" lists its versions.`,
    );
  if (commit.changes === 0) throw refuse("it changed no row.");
  if (Number(commit.changes) > MOST_CHANGES)
    throw refuse(`it has more than ${counted(MOST_CHANGES, "change")}. ${RESTORE}`);
}

function changesOf(stored: StoredChange[], key: string[], known: Field[]): Change[] {
  const rows = stored.map(({ op, before, after, changed_columns: changed }) => ({
    op,
    before: before === null ? null : jsonMembers(before),
    after: after === null ? null : jsonMembers(after),
    changed: changed ?? [],
  }));
  const keyOf = (row: Change["before"]): string => key.map((name) => row?.get(name)).join();
  const taken = new Set(rows.flatMap(({ after }) => (after ? keyOf(after) : [])));
  const hasKey = key.length > 0 && key.every((name) => known.some((field) => field.name === name));
  return rows.map((row) => ({ ...row, isKeyFree: hasKey && row.op === "delete" && !taken.has(keyOf(row.before)) }));
}

/** A deleted row needs all its values, and an updated one those that changed. An ignored column may have changed unseen. */
function assertValuesKnown(
  changes: Change[],
  unknown: Field[],
  ignored: Field[],
  hidden: string[],
  refuse: Refuse,
): void {
  for (const field of unknown) {
    const isMasked = ignored.includes(field) || hidden.includes(field.name);
    const isNeeded = ({ op, before, changed }: Change): boolean =>
      op !== "insert" &&
      (ignored.includes(field) ||
        ((op === "delete" || changed.includes(field.name)) && (isMasked || before?.get(field.name) !== "null")));
    if (!changes.some(isNeeded)) continue;
    throw refuse(
      isMasked
        ? `it needs the old values of ${field.name}, which are masked or erased. ${RESTORE}`
        : `it needs the old values of ${field.name}, whose type can't be written back exactly. ${RESTORE}`,
    );
  }
}
