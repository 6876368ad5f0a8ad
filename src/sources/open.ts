import { AuditError } from "../model/errors.js";
import type { TableSettings } from "../model/settings.js";
import type { Source, Sources } from "../model/source.js";
import type { Telemetry } from "../model/telemetry.js";
import type { Engine } from "../rows/engine.js";
import { StorageSource } from "./storage/storage-source.js";
import { openStore } from "./storage/stores/open-store.js";

export interface SourceDependencies {
  engine: Engine;
  telemetry: Telemetry;
  env: NodeJS.ProcessEnv;
}

/** The one place that picks a table's source. */
export function openSources({ engine }: SourceDependencies): Sources {
  const storage = new StorageSource(engine, openStore);
  return {
    of(table: TableSettings): Promise<Source> {
      if (table.locatedBy === "path") return Promise.resolve(storage);
      throw new AuditError("unsupported", `${table.location} is a catalog name. Give the table's path.`);
    },
    close: () => storage.close(),
  };
}
