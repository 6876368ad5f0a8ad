// Where the key index files a block of changes: the twin of `archive.slots_of`, which says why it is done so.

/** A prime, so that ids which end in many zero bits still spread. */
const MODULUS = 2_147_483_647;
const TABLE_SPREAD = 2_654_435_761n;
const RUN = 64;
const DENSE = 16;
const ONE_INTEGER = /^[^,]*: ?(-?[0-9]{1,15})}$/;

/** The number of a key that is one integer, from its JSON. */
export function integerKey(key: string): number | null {
  const digits = ONE_INTEGER.exec(key)?.[1];
  return digits === undefined ? null : Number(digits);
}

/** `numbers` are of the keys that are one integer, and `hashes` are Postgres's of the others. */
export function slotsOf(tableId: number, numbers: number[], hashes: number[] = []): number[] {
  const runs = new Map<number, number[]>();
  for (const number of new Set(numbers)) {
    const run = Math.floor(number / RUN);
    if (!runs.get(run)?.push(number)) runs.set(run, [number]);
  }
  const filed = [...runs].flatMap(([run, own]) => (own.length >= DENSE ? -run - 1 : own));
  const ofTable = Number((BigInt(tableId) * TABLE_SPREAD) % BigInt(MODULUS));
  return [...new Set([...filed, ...hashes].map((number) => (number % MODULUS) ^ ofTable))].sort((a, b) => a - b);
}
