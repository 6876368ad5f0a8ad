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
export function openSources({ engine, env, telemetry }: SourceDependencies): Sources {
  const storage = new StorageSource(engine, openStore);
  let warehouse: Promise<Source> | undefined;
  return {
    of(table: TableSettings): Promise<Source> {
      if (table.locatedBy === "path") return Promise.resolve(storage);
      // The driver takes a while to load, and a run on storage alone never needs it.
      return (warehouse ??= import("./databricks/index.js").then((m) => m.databricksSource({ env, telemetry })));
    },
    async close(): Promise<void> {
      await Promise.all([storage.close(), warehouse?.then((source) => source.close())]);
    },
  };
}
