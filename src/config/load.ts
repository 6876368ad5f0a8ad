import { readFile, stat } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument, visit } from "yaml";
import type { z } from "zod";
import { AuditError, codeOf, messageOf } from "../model/errors.js";
import { locationKey, type Settings, type TableSettings } from "../model/settings.js";
import { configFile, keysAt, type TableDefaults } from "./file-schema.js";
import { serviceSettings, tableSettings } from "./settings.js";

const LARGEST_FILE_BYTES = 16 * 2 ** 20;

export interface Config extends Settings {
  defaults: TableDefaults;
}

export async function loadConfig(file: string): Promise<Config> {
  let bytes: Buffer;
  try {
    if ((await stat(file)).size > LARGEST_FILE_BYTES) throw new Error("it is larger than 16 MiB");
    bytes = await readFile(file);
  } catch (error) {
    const why = { ENOENT: "it does not exist", EISDIR: "it is a folder", EACCES: "permission is denied" }[
      codeOf(error) ?? ""
    ];
    throw new AuditError(
      "usage",
      `The config file ${file} can't be read: ${why ?? messageOf(error)}. Give --config a YAML file like config/example.yaml.`,
    );
  }
  return parseConfig(decode(bytes), file);
}

/** An error names the file, the line and the cure. */
export function parseConfig(text: string, file: string): Config {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false, logLevel: "error" });
  const line = (offset: number): number => Math.max(1, lineCounter.linePos(offset).line);
  const fail = (offset: number, message: string): never => {
    throw new AuditError("usage", `${file}:${line(offset)}: ${message}`);
  };

  const starred = 'A value that starts with * must be in quotes, as in "*/5 * * * *" or "*_ssn".';
  visit(document, { Alias: (_, alias) => void (alias.resolve(document) ?? fail(alias.range?.[0] ?? 0, starred)) });
  for (const { code, message, pos } of document.errors) {
    if (code === "TAB_AS_INDENT") fail(pos[0], "YAML can't be indented with tabs. Use spaces.");
    if (code === "DUPLICATE_KEY") fail(pos[0], "This key is given twice. Remove one of them.");
    if (code === "MULTIPLE_DOCS") fail(pos[0], "The file holds more than one YAML document. Join them into one.");
    fail(pos[0], `This is not valid YAML: ${message.split("\n")[0]}. Check the indentation and the quotes.`);
  }
  let value: unknown;
  try {
    value = document.toJS({ maxAliasCount: 100_000 }) ?? {};
  } catch (error) {
    fail(0, `This YAML can't be used: ${messageOf(error)}.`);
  }

  const parsed = configFile.safeParse(value, { reportInput: true });
  if (!parsed.success) {
    // A misspelt key also causes "is missing", so it is reported first.
    const [issue] = parsed.error.issues.sort(
      (a, b) => Number(b.code === "unrecognized_keys") - Number(a.code === "unrecognized_keys"),
    ) as [z.core.$ZodIssue];
    return fail(
      offsetOf(document, issue.code === "unrecognized_keys" ? [...issue.path, issue.keys[0] ?? ""] : issue.path),
      explain(issue),
    );
  }

  const folder = dirname(resolve(file));
  const defaults = parsed.data.defaults ?? {};
  const seen = new Map<string, number>();
  const tables = parsed.data.tables.map((entry, index): TableSettings => {
    const offset = offsetOf(document, ["tables", index]);
    const once = (key: string, problem: (firstLine: number) => string): void => {
      const first = seen.get(key);
      if (first !== undefined) throw new AuditError("usage", problem(line(first)));
      seen.set(key, offset);
    };
    try {
      const table = tableSettings(entry, defaults, folder);
      once(
        locationKey(table),
        (first) => `${table.location} is also listed at line ${first}, and would be archived twice. Remove one entry.`,
      );
      if (table.location.includes("*")) return table;
      once(
        `name:${table.name.toLowerCase()}`,
        (first) => `The table at line ${first} is also named ${table.name}. Give one of them its own "name".`,
      );
      return table;
    } catch (error) {
      return fail(offset, messageOf(error));
    }
  });
  return { tables, defaults, ...serviceSettings(parsed.data, folder) };
}

// As Windows editors and PowerShell save it, and as it is after a copy from a web page.
function decode(bytes: Buffer): string {
  const encoding =
    bytes[0] === 0xff || bytes[1] === 0 ? "utf-16le" : bytes[0] === 0xfe || bytes[0] === 0 ? "utf-16be" : "utf-8";
  let text: string;
  try {
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    text = new TextDecoder("windows-1252").decode(bytes);
  }
  return text
    .replace(/\r\n?/g, "\n")
    .replace(/(?<=^|[:,[{-])[ \u00a0]+/gm, (spaces) => " ".repeat(spaces.length))
    .replace(/(?<=[:,[{-] *)[“‘]([^"\n“”‘’]*)[”’](?= *([:,\]}#]|$))/gm, '"$1"');
}

/** Where the deepest part of `path` that the file has begins. */
function offsetOf(document: Document, path: PropertyKey[]): number {
  if (path.length === 0) return 0;
  const parent = path.length > 1 ? document.getIn(path.slice(0, -1), true) : document.contents;
  const key =
    isMap(parent) && parent.items.find((pair) => isScalar(pair.key) && String(pair.key.value) === path.at(-1))?.key;
  const node = key || document.getIn(path, true);
  return (isNode(node) ? node.range?.[0] : undefined) ?? offsetOf(document, path.slice(0, -1));
}

function explain(issue: z.core.$ZodIssue): string {
  const last = issue.path.at(-1);
  const subject = last === undefined ? "The file" : typeof last === "number" ? "This entry" : `"${String(last)}"`;
  if (issue.code === "unrecognized_keys") {
    const [key = ""] = issue.keys;
    if (/token|secret|password|url$/i.test(key))
      return `"${key}" is not a setting. Secrets and connection URLs come from the environment.`;
    const known = keysAt(issue.path);
    const [nearest = ""] = known.toSorted((a, b) => distance(a, key) - distance(b, key));
    return `"${key}" is not a setting here. ${distance(nearest, key) <= 2 ? `Did you mean "${nearest}"?` : `The settings are: ${known.join(", ")}.`}`;
  }
  if (issue.code === "invalid_value") return `${subject} must be one of: ${issue.values.join(", ")}.`;
  if (issue.code !== "invalid_type") return `${subject} ${issue.message}.`;
  if (last === "tables" && (issue.input ?? null) === null)
    return 'The file lists no table. Add "tables:", and under it "- path: /your/table".';
  const shapes: Record<string, string> = {
    object: 'lines of "key: value"',
    record: 'lines of "column: hash"',
    boolean: "true or false",
    string: "text",
  };
  return `${subject} ${shapes[issue.expected] ? `must be ${shapes[issue.expected]}` : issue.message}.`;
}

/** Edits between two keys, where case and separators don't count. */
function distance(first: string, second: string): number {
  const [a = "", b = ""] = [first, second].map((key) => key.toLowerCase().replace(/[-_ ]/g, "").slice(0, 40));
  let row = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min((row[j] ?? 0) + (a[i] === b[j] ? 0 : 1), (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1));
    }
    row = next;
  }
  return row[b.length] ?? 0;
}
