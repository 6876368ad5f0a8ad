import { deepStrictEqual } from "node:assert";

/** For each side: the number of rows, the sum of their ids and the sum of their quantities. */
export type Found = Record<"removed" | "added", number[]>;

export interface Run {
  seconds: number;
  found?: Found;
  peakBytes?: number;
}

export async function repeat<T>(runs: number, run: () => Promise<T>) {
  const results: T[] = [];
  while (results.length < runs) results.push(await run());
  return results;
}

/** Each contender once, then each again: a machine's speed drifts, and that should fall on all alike. */
export async function inTurn<Contenders extends Record<string, () => Promise<Run | Run[]>>>(
  runs: number,
  contenders: Contenders,
) {
  const results = Object.fromEntries(Object.keys(contenders).map((name) => [name, [] as Run[]]));
  for (let round = 0; round < runs; round++) {
    for (const [name, run] of Object.entries(contenders)) results[name]!.push(...[await run()].flat());
  }
  return results as { [Name in keyof Contenders]: FlatArray<Awaited<ReturnType<Contenders[Name]>>[], 1>[] };
}

export async function timed(work: () => Promise<unknown>) {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

export function median(runs: Run[]) {
  const sorted = runs.map(({ seconds }) => seconds).sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2;
}

export const figure = (value: number) =>
  Number(value.toPrecision(3)).toLocaleString("en-US", { maximumFractionDigits: 4 });

const least = (runs: Run[]) => Math.min(...runs.map(({ seconds }) => seconds));
const most = (runs: Run[]) => Math.max(...runs.map(({ seconds }) => seconds));

/** Prints each contender's time, having checked that all found the same changes. */
export function times(contenders: Record<string, Run[]>) {
  const [expected] = Object.values(contenders).flat();
  for (const [name, runs] of Object.entries(contenders)) {
    for (const { found } of runs) deepStrictEqual(found, expected!.found, `${name} found other changes`);
    console.log(
      `  ${name}: ${figure(median(runs))} s (${figure(least(runs))} to ${figure(most(runs))}, ${runs.length} runs)`,
    );
  }
}

export function target(what: string, measured: string, wanted: string, met: boolean) {
  console.log(`  ${met ? "met   " : "MISSED"} ${what}: ${measured}; target ${wanted}`);
}

/** The ratio of the medians, with the widest spread that the runs allow. */
export function ratio(what: string, over: Run[], under: Run[], bound: { atLeast: number } | { atMost: number }) {
  const value = median(over) / median(under);
  const measured = `${figure(value)} (${figure(least(over) / most(under))} to ${figure(most(over) / least(under))})`;
  if ("atLeast" in bound) target(what, measured, `at least ${bound.atLeast}`, value >= bound.atLeast);
  else target(what, measured, `at most ${bound.atMost}`, value <= bound.atMost);
}

export function memory(what: string, runs: Run[], limitBytes = 2 ** 30) {
  const peak = Math.max(...runs.map(({ peakBytes }) => peakBytes!));
  target(
    what,
    `${Math.round(peak / 2 ** 20)} MiB`,
    `at most ${Math.round(limitBytes / 2 ** 20)} MiB`,
    peak <= limitBytes,
  );
}
