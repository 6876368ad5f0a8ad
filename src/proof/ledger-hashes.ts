// The ledger's hashes, computed here from stored text: the twins of the SQL functions, which a superuser can replace.
import { createHash } from "node:crypto";

/** A value as Postgres prints it. */
export type Text = string | null;

const LEAVES_AT_A_TIME = 10_000;

function sha256(...parts: (string | Uint8Array)[]): Buffer {
  return parts.reduce((hash, part) => hash.update(part), createHash("sha256")).digest();
}

export function textHash(text: string): string {
  return sha256(text).toString("hex");
}

/** The hash of a jsonb array, from the JSON of its elements. */
export function arrayHash(elements: Text[]): string {
  return textHash(`[${elements.map((element) => element ?? "null").join(", ")}]`);
}

/** Null with no salt, as in SQL. */
export function valuesHash(salt: Text, values: Text[]): Text {
  if (salt === null) return null;
  const text = values.map((value) => value ?? "").join("\n");
  return sha256(Buffer.from(salt.replaceAll("-", ""), "hex"), text).toString("hex");
}

/** A block's salts in hex, 32 digits each, from its seed. */
export function saltsFrom(seed: string, changes: number): string {
  const counter = Buffer.alloc(4);
  return Array.from({ length: Math.ceil(changes / 4) }, (_, n) => {
    counter.writeInt32BE(n);
    return createHash("sha512").update(seed.replaceAll("-", ""), "hex").update(counter).digest("hex");
  }).join("");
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
    this.open ??= createHash("sha256");
    this.open.update(`${label}\n`).update(hash ?? "", "hex");
    if (++this.leaves % LEAVES_AT_A_TIME === 0) this.finish();
  }

  finish(): string {
    if (this.open) this.digest = sha256(this.digest, this.open.digest());
    this.open = null;
    return this.digest.toString("hex");
  }
}
