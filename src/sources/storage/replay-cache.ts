import { LogReplay } from "./log-replay.js";

/** About 150 MB. The replay in use is kept whatever its size. */
const CACHED_FILES = 300_000;

/** Keeps each table's replay between captures, and lets one caller at a time move it. */
export class ReplayCache {
  private readonly entries = new Map<string, { replay: LogReplay; turn: Promise<unknown> }>();

  async use<T>(key: string, work: (replay: LogReplay) => Promise<T>): Promise<T> {
    const entry = this.entries.get(key) ?? { replay: new LogReplay(true), turn: Promise.resolve() };
    this.entries.delete(key);
    this.entries.set(key, entry);
    const result = entry.turn.then(() => work(entry.replay));
    entry.turn = result.catch(() => undefined);
    try {
      return await result;
    } finally {
      this.trim(key);
    }
  }

  forget(key: string): void {
    this.entries.delete(key);
  }

  private trim(keep: string): void {
    let files = [...this.entries.values()].reduce((sum, { replay }) => sum + replay.size, 0);
    for (const [key, { replay }] of this.entries) {
      if (files <= CACHED_FILES || key === keep) return;
      this.entries.delete(key);
      files -= replay.size;
    }
  }
}
