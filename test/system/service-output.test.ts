// No command reports success for output that was lost.
import { spawnSync } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "@jest/globals";
import { Fixture } from "../fixtures/fixture.js";
import { createArchive, type TestArchive } from "../support/archive.js";
import { scratchFolder } from "../support/cleanup.js";
import { BIN, cleanEnv } from "../support/cli.js";

const saying = (text: string) => expect.stringContaining(text);
const folder = scratchFolder();
let archive: TestArchive;

beforeAll(async () => {
  archive = await createArchive();
  await archive.sync({ path: new Fixture("thirteen-versions", join(folder, "open")).path, key: "id" });
});

function shell(script: string, ...args: string[]) {
  const options = { env: cleanEnv(archive.env), cwd: folder, encoding: "utf8" as const };
  return spawnSync("bash", ["-o", "pipefail", "-c", script, "bash", process.execPath, BIN, ...args], options);
}

test.each(["--version", "verify", "receipt --signing-key key.pem", "changes open", "sync open"])(
  "fails %s, with the cause",
  (command) => {
    const { privateKey } = generateKeyPairSync("ed25519");
    writeFileSync(join(folder, "key.pem"), privateKey.export({ type: "pkcs8", format: "pem" }));
    const { status, stderr } = shell('"$@" > /dev/full', ...command.split(" "));
    expect({ status, stderr }).toEqual({
      status: 1,
      stderr: expect.stringMatching(/^error: .*stdout.* full\b.*\n$/),
    });
  },
);

test("fails a command whose one write fitted only in part", () => {
  expect(shell('ulimit -f 1; "$@" > part', "--help")).toMatchObject({
    status: 1,
    stderr: saying("size limit"),
  });
  expect(statSync(join(folder, "part")).size).toBe(1024);
  expect(shell('"$@" > whole', "--help")).toMatchObject({ status: 0 });
});

test("fails a command that had something to say on stderr, and no other", () => {
  expect(shell('"$@" 2> /dev/full', "changes", "open", "--user", "nobody")).toMatchObject({ status: 1 });
  expect(shell('"$@" 2> /dev/full', "--version")).toMatchObject({ status: 0 });
});

test("is no failure where the reader has left, but a check that it cut short has not passed", () => {
  expect(shell('"$@" | true', "changes", "open")).toMatchObject({ status: 0, stderr: "" });
  expect(shell('"$@" | true', "check", "./absent")).toMatchObject({ status: 1 });
});
