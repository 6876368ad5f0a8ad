// A commit and its batches, as this process has hashed them.
import type { LeafDigest, Text } from "./ledger-hashes.js";

export interface HashedCommit {
  id: Text;
  generation: number;
  version: number;
  status: Text;
  gapReason: Text;
  settledAt: Text;
  hash: string;
  /** What is wrong beyond its digests: with what an erasure left, or with where or how something is filed. */
  otherProblem: string | null;
  capture?: HashedBatch;
  baseline?: HashedBatch;
}

export interface HashedBatch {
  id: Text;
  /** As its ledger entry should have it. */
  detail: Record<string, unknown>;
  changes: LeafDigest;
  /** It must have no changes left. */
  isExpired: boolean;
  /** The ids of its schemas. */
  schemas: Text[];
  /** The same for two batches that are stored alike. Null if it carries rows into another schema. */
  layout: Text;
}
