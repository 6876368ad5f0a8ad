// The ledger's hashes, computed here from stored text: the twins of the SQL functions, which a superuser can replace.
import { createHash } from "node:crypto";

/** A value as Postgres prints it. */
export type Text = string | null;

const LEAVES_AT_A_TIME = 10_000;

function sha256(...parts: (string | Uint8Array)[]): Buffer {
  return parts.reduce((hash, part) => hash.update(part), createHash("sha256")).digest();
}

/** The hash of a jsonb array, from the JSON of its elements. */
export function arrayHash(elements: Text[]): string {
  return sha256(`[${elements.map((element) => element ?? "null").join(", ")}]`).toString("hex");
}

/** Null with no salt, as in SQL. */
export function valuesHash(salt: Text, values: Text[]): Text {
  if (salt === null) return null;
  const text = values.map((value) => value ?? "").join("\n");
  return sha256(Buffer.from(salt.replaceAll("-", ""), "hex"), text).toString("hex");
}

/** The digest of a batch's changes, or of an erasure's list. */
export class LeafDigest {
  leaves = 0;
  private open: ReturnType<typeof createHash> | null = null;
  private digest: Buffer;

  constructor(seed?: string) {
    this.digest = seed === undefined ? sha256() : Buffer.from(seed, "hex");
  }

  add(label: string, hash: Text): void {
    this.open ??= createHash("sha256").update(this.digest);
    this.open.update(`${label}\n`).update(hash ?? "", "hex");
    if (++this.leaves % LEAVES_AT_A_TIME === 0) this.finish();
  }

  finish(): string {
    this.digest = this.open?.digest() ?? this.digest;
    this.open = null;
    return this.digest.toString("hex");
  }
}
