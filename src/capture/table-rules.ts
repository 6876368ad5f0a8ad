import { createHmac } from "node:crypto";
import { erasuresOf } from "../archive/erasure/erasures.js";
import { type ArchivedTable, renamesOf } from "../archive/recording/tables.js";
import { AuditError } from "../model/errors.js";
import { Masks, type Rename, renamesBetween } from "../model/masks.js";
import { fieldIndex, nesting, sameName, type Schema } from "../model/schema.js";
import type { TableSettings } from "../model/settings.js";
import type { StagedRows } from "../model/source.js";
import { maskRows } from "../rows/mask.js";
import type { CaptureContext } from "./context.js";

/** A table's key, masks and limits, as they apply to the columns of any one version. */
export class TableRules {
  private readonly masks: Masks;
  private readonly erased: Masks;

  private constructor(
    private readonly table: ArchivedTable,
    private readonly renames: (Rename & { generation: number })[],
    private readonly maskKey: string | undefined,
    erasedColumns: string[],
  ) {
    this.masks = new Masks(table.settings.mask, renames);
    this.erased = new Masks(Object.fromEntries(erasedColumns.map((path) => [path, "redact"])), renames);
  }

  static async load({ database, maskKey }: CaptureContext, table: ArchivedTable): Promise<TableRules> {
    checkMaskKey(table.settings, maskKey, table.maskKeyCheck);
    const { columns, identifiers } = await erasuresOf(database, table);
    const rules = new TableRules(table, await renamesOf(database, table), maskKey, columns);
    const changed = identifiers.find(({ name, hashed }) => rules.masks.kindOf([name]) !== (hashed ? "hash" : null));
    if (!changed) return rules;
    throw new AuditError(
      "usage",
      `Subjects were erased by the column "${changed.name}", and with another mask on it they would be stored again. ${changed.hashed ? 'Give it the mask "hash" again' : "Take its mask off again"}, or archive the table under a new name.`,
    );
  }

  reloaded(context: CaptureContext): Promise<TableRules> {
    return TableRules.load(context, this.table);
  }

  get hasRenames(): boolean {
    return this.renames.length > 0;
  }

  isErased(path: string[]): boolean {
    return !this.erased.isEmpty && this.erased.kindOf(path) !== null;
  }

  /** The rows as they may be stored. */
  mask(rows: StagedRows): StagedRows {
    const [depth, limit] = [nesting(rows.schema) - 1, this.table.settings.maxNesting];
    if (depth > limit) {
      throw new AuditError(
        "limit",
        `A column is nested ${depth} deep, more than maxNesting (${limit}). Raise that setting.`,
      );
    }
    if (this.masks.isEmpty) return rows;
    // A rename may lie in a gap, or before the archive's start.
    const renames = [...this.renames, ...renamesBetween(rows.schema, this.table.description.schema)];
    return maskRows(rows, new Masks(this.table.settings.mask, renames), this.maskKey);
  }

  /** The key's places in a version's schema, whatever its columns were called then. Empty if one is not there. */
  keyIn(schema: Schema, version: number): number[] {
    const renames = this.renames.filter(({ generation }) => generation === this.table.generation);
    const earlier = renames.filter((rename) => rename.version <= version);
    const later = renames.filter((rename) => rename.version > version).reverse();
    const key = this.table.keyColumns.map((name) => {
      // The key may be given by the name that it has today, or by one that it once had.
      const isCurrent = fieldIndex(this.table.description.schema, name) >= 0;
      const backwards = later.reduce((known, { from, to }) => (sameName(known, to) ? from : known), name);
      const forwards = earlier.reduce((known, { from, to }) => (sameName(known, from) ? to : known), name);
      const candidates = isCurrent ? [backwards, name, forwards] : [forwards, name, backwards];
      return candidates.map((candidate) => fieldIndex(schema, candidate)).find((index) => index >= 0) ?? -1;
    });
    return key.includes(-1) ? [] : key;
  }
}

/**
 * Refuses a new schema in which a masked column has a name that no mask would reach. The old schema then stays in the
 * archive, and captures go on masking the column by it.
 */
export function assertMasksFollow(table: ArchivedTable, renames: Rename[], schema: Schema): void {
  const masks = new Masks(table.settings.mask, renames);
  for (const { from, to } of renamesBetween(table.description.schema, schema)) {
    const kind = masks.kindOf([from]);
    if (kind === null || masks.kindOf([to]) !== null) continue;
    throw new AuditError(
      "usage",
      `The masked column "${from}" is now called "${to}", and the commit that renamed it is not in the archive. Give "${to}" the mask "${kind}" too.`,
    );
  }
}

/** Returns what the archive keeps to recognize the key, if the table needs one. */
export function checkMaskKey(
  settings: TableSettings,
  maskKey: string | undefined,
  known: string | null,
): string | null {
  if (!Object.values(settings.mask).includes("hash")) return null;
  if (!maskKey) {
    throw new AuditError(
      "usage",
      'A "hash" mask needs a key. Set DELTA_AUDIT_MASK_KEY to a long random secret, and keep it.',
    );
  }
  // The NUL keeps this apart from the hash of any value.
  const check = createHmac("sha256", maskKey).update("\0mask key check\0").digest("hex").slice(0, 16);
  if (known === null || known === check) return check;
  throw new AuditError(
    "usage",
    "DELTA_AUDIT_MASK_KEY is not the key that this table was archived with, so old and new hashes would not match. Set the original key again, or archive the table under a new name.",
  );
}
