import { once } from "node:events";
import type { Writable } from "node:stream";

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };

export type Paint = (color: keyof typeof CODES, text: string) => string;

export function painterFor(stream: { isTTY?: boolean }, env: NodeJS.ProcessEnv): Paint {
  const isOn = !env.NO_COLOR && (stream.isTTY === true ? env.TERM !== "dumb" : env.FORCE_COLOR === "1");
  return (color, text) => (isOn ? `\x1b[${CODES[color]}m${text}\x1b[0m` : text);
}

/** A user's text with nothing in it that a terminal would act on: no escape, no new line, no change of direction. */
export function plain(text: string): string {
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (character) =>
    character === "\n" ? "\\n" : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count.toLocaleString("en-US")} ${count === 1 ? noun : plural}`;
}

export function versionRange(first: number, last: number): string {
  return first === last ? `version ${first}` : `versions ${first} to ${last}`;
}

/** Waits while the reader is behind, so that output of any size takes flat memory. */
export async function write(stream: Writable, text: string): Promise<void> {
  if (stream.errored) throw stream.errored;
  if (text && !stream.write(text)) await once(stream, "drain");
}

/** For a command that is shown to be pasted. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`;
}
