import { AuditError } from "../../../model/errors.js";
import { localStore } from "./local.js";
import type { OpenStore } from "./store.js";

export const openStore: OpenStore = ({ location }) => {
  if (!location.includes("://")) return Promise.resolve({ root: location, store: localStore });
  throw new AuditError("unsupported", `${location} is in a store that delta-audit can't read. Give a local path.`);
};
