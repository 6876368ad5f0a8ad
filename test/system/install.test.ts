import { execFile } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, expect, test } from "@jest/globals";
import { Fixture } from "../fixtures/fixture.js";
import { THOROUGH } from "../support/thorough.js";

const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), "delta-audit-install-"));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

// As in a user's shell: no archive configured, and none of the checkout's programs on the path.
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(DATABASE_URL|DELTA_AUDIT_)/.test(name))),
  PATH: process.env.PATH!.replace(/[^:]*node_modules\/\.bin:/g, ""),
};

async function run(cwd: string, command: string, ...args: string[]): Promise<string> {
  return (await promisify(execFile)(command, args, { cwd, env })).stdout;
}

const packages = {
  async "npm pack"() {
    await run(CHECKOUT, "npm", "pack", "--pack-destination", scratch);
    return join(
      scratch,
      readdirSync(scratch).find((file) => file.endsWith(".tgz"))!,
    );
  },

  // A new repository, so that what is tested is the working tree and not its last commit.
  async "a git URL"() {
    const repository = join(scratch, "repository");
    const filter = (path: string) => ![".git", "node_modules", "dist"].includes(basename(path));
    cpSync(CHECKOUT, repository, { recursive: true, filter });
    await run(repository, "git", "init");
    await run(repository, "git", "add", ".");
    await run(repository, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "Test");
    return `git+${pathToFileURL(repository)}`;
  },
};

// From git, npm installs the build tools and compiles first.
test.each(Object.entries(packages).slice(0, THOROUGH ? 2 : 1))(
  "installed from %s, delta-audit archives a table",
  async (how, build) => {
    const project = join(scratch, how);
    mkdirSync(project);
    writeFileSync(join(project, "package.json"), "{}");
    await run(project, "npm", "install", "--no-audit", "--no-fund", "--prefer-offline", await build());
    new Fixture("vectors-restore", join(project, "orders"));

    const bin = join(project, "node_modules", ".bin", "delta-audit");
    await run(project, bin, "sync", "orders", "--key", "id");
    const lines = (await run(project, bin, "changes", "orders", "--from", "1", "--format", "jsonl")).trim().split("\n");
    const changes = lines.map((line) => JSON.parse(line)).map(({ version, op, key }) => `${version} ${op} ${key.id}`);
    expect(changes.sort()).toEqual(["1 delete 2", "2 delete 4", "3 insert 2", "3 insert 4"]);
  },
  300_000,
);
