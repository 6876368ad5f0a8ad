import { expect, test } from "@jest/globals";
import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { generatedFiles } from "../../tools/monitoring/files.js";

const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");

test.each(Object.entries(generatedFiles()))(
  "%s is current (else: npx tsx tools/monitoring/generate.ts)",
  (path, content) => {
    expect((path.endsWith(".json") ? JSON.parse : parse)(read(path))).toEqual(JSON.parse(JSON.stringify(content)));
  },
);

test("every alert links to a runbook, and every runbook has an alert", () => {
  const { rules } = parse(read("config/monitoring/rules.yaml")).groups[0];
  const headings = read("docs/runbooks.md").match(/(?<=^## )\w+$/gm)!;
  expect(rules.map((rule: any) => rule.annotations.runbook_url)).toEqual(
    headings.map((heading) => `docs/runbooks.md#${heading.toLowerCase()}`),
  );
});

test("the chart installs this version", () => {
  expect(parse(read("helm/delta-audit/Chart.yaml")).appVersion).toBe(JSON.parse(read("package.json")).version);
});
