// Reading the schemas that a masked table has had. Versions are captured in any order, so each must be able to see a
// column's values move in any other.
import { commitsOf } from "../archive/recording/commits.js";
import { giveUpSchemas, saveSchemas, unreadSchemas } from "../archive/recording/source-schemas.js";
import type { ArchivedTable } from "../archive/recording/tables.js";
import { AuditError, LossError } from "../model/errors.js";
import type { History, KnownCommit } from "../model/history.js";
import type { CaptureContext } from "./context.js";

/** The versions of a page of history whose columns may differ from those before. */
export function versionsWithNewColumns({ entries, restarted }: History, knownVersion: number | null): number[] {
  const previous = (index: number): number | null => entries[index - 1]?.version ?? (restarted ? null : knownVersion);
  const follows = entries.map(({ version }, index) => previous(index) === version - 1);
  // The first commit that a log still has may be too old to be read, so the last is asked too.
  const isWanted = (index: number): boolean =>
    !follows[index] || (index === entries.length - 1 && follows.includes(false));
  return entries.filter((entry, index) => entry.changesMetadata || isWanted(index)).map(({ version }) => version);
}

/** Reads those that are not known yet, and returns whether there were any. `coming` are commits not stored yet. */
export async function readSchemas(
  { database, sources, engine }: CaptureContext,
  table: ArchivedTable,
  signal: AbortSignal,
  coming: KnownCommit[] = [],
): Promise<boolean> {
  const unread = await unreadSchemas(database, table);
  const generation = coming[0]?.generation ?? table.generation;
  for (const place of unread) {
    const [stored] = await commitsOf(database, table, { ...place, from: place.version, to: place.version });
    const commit = stored ?? coming.find((c) => c.generation === place.generation && c.version === place.version);
    // A poll is about to store it.
    if (!commit) continue;
    try {
      if (place.generation < generation) throw new LossError("dropped", "The table was created again.");
      const source = await sources.of(table.settings, signal);
      const schemas = await engine.withWorkspace(signal, (workspace) =>
        source.schemas(table.settings, commit, workspace),
      );
      await saveSchemas(database, table, place, schemas);
    } catch (error) {
      // A damaged commit must not hold up the rest. Their own schemas are weighed against the last that is known.
      if (error instanceof AuditError && ["corrupt", "unsupported"].includes(error.kind)) continue;
      if (!(error instanceof LossError)) throw error;
      // The oldest go first.
      await giveUpSchemas(database, table, place);
      break;
    }
  }
  return unread.length > 0;
}
