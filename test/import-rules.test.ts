// The folders' import rules, as docs/architecture.md gives them.
import { expect, test } from "@jest/globals";
import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";

const SOURCES = ["src/sources/storage", "src/sources/databricks", "src/sources/unity"];

/** The first folder that holds a file is its own. */
const MAY_IMPORT: Record<string, string[]> = {
  "src/model": [],
  "src/config": ["src/model"],
  "src/rows": ["src/model"],
  "src/sources/storage": ["src/model", "src/rows"],
  "src/sources/databricks": ["src/model", "src/rows"],
  "src/sources/unity": ["src/model", "src/sources/storage", "src/sources/databricks"],
  "src/sources": ["src/model", "src/rows", ...SOURCES],
  migrations: [],
  "src/archive": ["src/model", "migrations"],
  "src/capture": ["src/model", "src/rows", "src/archive"],
  "src/scheduler": ["src/model", "src/archive", "src/capture"],
  workers: ["src/model", "src/capture", "src/scheduler"],
  "src/monitoring": ["src/model", "src/archive"],
  "src/report": ["src/model", "src/rows", "src/archive"],
};
MAY_IMPORT["src/cli"] = Object.keys(MAY_IMPORT);

const folderOf = (file: string) => Object.keys(MAY_IMPORT).find((folder) => file.startsWith(`${folder}/`));

function violations(file: string, text: string) {
  const own = folderOf(file);
  if (!own) return [`${file} is in no known folder`];
  return [...text.matchAll(/(?:from |import\(?\s*)"(\.[^"]+)"/g)]
    .map(([, path]) => posix.join(posix.dirname(file), path!))
    .filter((target) => ![own, ...MAY_IMPORT[own]!].includes(folderOf(target)!))
    .map((target) => `${file} imports ${target}`);
}

test("each folder imports only what it may", () => {
  const files = ["src", "workers", "migrations"].flatMap((top) =>
    readdirSync(top, { recursive: true, encoding: "utf8" }).map((file) => `${top}/${file.replaceAll("\\", "/")}`),
  );
  const found = files
    .filter((file) => file.endsWith(".ts"))
    .flatMap((file) => violations(file, readFileSync(file, "utf8")));
  expect(found).toEqual([]);
});

test("the check sees static, type and dynamic imports", () => {
  const text = 'import type { A } from "../databricks/a.js";\nawait import("../../archive/b.js");';
  expect(violations("src/sources/storage/x.ts", text)).toHaveLength(2);
});
