// The console in headless Chromium, behind a real OpenID provider. SCREENSHOTS names a folder to keep a picture of each page in.
import { execFileSync } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { cpSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "@jest/globals";
import axe from "axe-core";
import { type Browser, chromium, type Page } from "playwright-core";
import { checkBundle } from "../../src/proof/manifest.js";
import { PAGES } from "../../src/web/app.js";
import { DOWNLOADS } from "../../src/web/downloads.js";
import { createArchive, type TestArchive } from "../support/archive.js";
import { afterFile, scratchFolder } from "../support/cleanup.js";
import { CLIENT, spawnConsole, startProvider } from "../support/console.js";
import { NIGHTLY, syncUnder } from "../support/controls.js";
import { writeOneRow } from "../support/log-edits.js";
import { freePort } from "../support/servers.js";
import { until } from "../support/service/process.js";
import { guard, MASK_KEY } from "../support/subjects.js";

const MARKUP = `</title></td>"><img src=x onerror="window.ran=1"><script>window.ran=1</script>&amp;'`;
const { privateKey, publicKey } = generateKeyPairSync("ed25519");
const suffix = randomUUID().slice(0, 8);
const role = (name: string) => `${name}_${suffix}`;
const folder = scratchFolder();
let archive: TestArchive;
let browser: Browser;
let web: Awaited<ReturnType<typeof spawnConsole>>;
let bob: Page;

async function signIn(person: string, path = "/") {
  const page = await (await browser.newContext({ viewport: { width: 1200, height: 760 } })).newPage();
  page.setDefaultTimeout(60_000);
  await page.goto(web.origin + path);
  await page.getByLabel("Address").fill(person);
  await Promise.all([page.waitForURL(`${web.origin}/**`), page.keyboard.press("Enter")]);
  return page;
}

const texts = (page: Page, selector: string) => page.locator(selector).allInnerTexts();
const follow = async (page: Page, act: () => Promise<unknown>) =>
  void (await Promise.all([page.waitForEvent("load"), act()]));
const click = (page: Page, name: string | RegExp) =>
  follow(page, () => page.getByRole("link", { name }).first().click());
const csrfOf = (page: Page) => page.locator("[name=csrf]").first().inputValue();

beforeAll(async () => {
  archive = await createArchive({ DELTA_AUDIT_MASK_KEY: MASK_KEY });
  for (const name of ["vendors", "audit.yaml"]) cpSync(join("demo", name), join(folder, name), { recursive: true });
  expect(await archive.cli("sync", "--config", join(folder, "audit.yaml"))).toMatchObject({ code: 0 });
  await syncUnder(guard(archive, "nightly", { ...NIGHTLY, name: "payees" }), {
    "manual-delete": { manual: true, ops: ["delete"] },
  });
  const orders = guard(archive, "thirteen-versions", { name: "orders", key: ["id"] }, 5);
  await orders.syncCleanly();
  orders.table.advance();
  orders.table.vacuumRemovedBy(6);
  await orders.sync();

  const odd = guard(archive, "plain", { name: MARKUP, key: ["id"], mask: { hashed: "hash", hidden: "redact" } }, 0);
  const wide = Object.fromEntries(Array.from({ length: 500 }, (_, at) => [`column_${at}`, ["integer", `${at}`]]));
  await writeOneRow(odd.table, {
    id: ["long", "9007199254740993"],
    [MARKUP.replaceAll('"', "")]: ["string", `'${MARKUP.replaceAll("'", "''")}'`],
    nothing: ["string", "NULL::VARCHAR"],
    empty: ["string", "''"],
    hashed: ["string", "'901-55-4321'"],
    hidden: ["string", "'quokka'"],
    gone: ["string", "'wombat'"],
    long: ["string", "repeat('long ', 200000) || 'THE END'"],
    ...(wide as any),
  });
  odd.table.edit(0, "commitInfo", (info) =>
    Object.assign(info, { userName: MARKUP, operation: MARKUP, timestamp: Date.now(), job: { jobId: MARKUP } }),
  );
  await syncUnder(odd, { [MARKUP]: {} });
  await odd.erase({ column: "gone" });

  await archive.query(`CREATE ROLE ${role("console")} LOGIN NOINHERIT`);
  for (const name of ["reviewers", "orders", "monitor"])
    await archive.query(`CREATE ROLE ${role(name)} ROLE ${role("console")}`);
  await archive.query(
    "SELECT audit.grant_console($1), audit.grant_reader_of_all($2), audit.grant_reviewer($2), audit.grant_reader($3, 'orders'), audit.grant_monitor($4)",
    ...["console", "reviewers", "orders", "monitor"].map(role),
  );
  const origin = `http://127.0.0.1:${await freePort()}`;
  const provider = await startProvider(origin, {
    "bob@example.com": ["audit"],
    "ann@example.com": ["audit"],
    "two@example.com": ["audit", "watch"],
  });
  afterFile(provider.close);
  const roles = {
    "group:audit": role("reviewers"),
    "olga@example.com": role("orders"),
    "mo@example.com": role("monitor"),
    "group:watch": role("monitor"),
  };
  const oidc = { issuer: provider.issuer, clientId: CLIENT.clientId, clientSecretFrom: "OIDC_SECRET" };
  writeFileSync(
    join(folder, "web.json"),
    JSON.stringify({ web: { oidc, roles, databricksUrl: "https://workspace.example.com" } }),
  );
  writeFileSync(join(folder, "key.pem"), privateKey.export({ type: "pkcs8", format: "pem" }));
  web = await spawnConsole(["--port", new URL(origin).port, "--config", join(folder, "web.json")], {
    DATABASE_URL: Object.assign(new URL(archive.url!), { username: role("console") }).href,
    OIDC_SECRET: CLIENT.secret,
    DELTA_AUDIT_SIGNING_KEY_FILE: join(folder, "key.pem"),
  });
  afterFile(web.stop);
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
  afterFile(() => browser.close());
  bob = await signIn("bob@example.com");
});

const odd = `table=${encodeURIComponent(MARKUP)}`;
const EXAMPLES = {
  overview: "/",
  timeline: "/timeline",
  "timeline-net": "/timeline?table=payees&from=1&net=1",
  "timeline-empty": "/timeline?table=orders&period=2001",
  commit: "/commit?table=vendors&version=3",
  "commit-gap": "/commit?table=orders&version=6",
  "commit-wide": `/commit?${odd}&version=0`,
  row: "/row?table=payees&key=19",
  table: "/table?table=vendors&at=now",
  diff: "/diff?table=payees&from=2&to=8",
  reviews: "/reviews",
  evidence: "/evidence?table=payees&sample=3&seed=1",
  verification: "/verification?table=vendors",
  refused: "/timeline?from=3m",
};

test("every page passes axe, in light and dark, and fits a narrow window", async () => {
  expect(new Set(Object.values(EXAMPLES).map((path) => path.split("?")[0]))).toEqual(new Set(Object.keys(PAGES)));
  const complaints: string[] = [];
  bob.on("pageerror", ({ message }) => complaints.push(message));
  bob.on("console", (message) => /Content Security/.test(message.text()) && complaints.push(message.text()));
  for (const [name, path] of Object.entries(EXAMPLES)) {
    expect([name, (await bob.goto(web.origin + path))!.status()]).toEqual([name, name === "refused" ? 400 : 200]);
    await bob.evaluate(axe.source);
    for (const [colorScheme, width] of [
      ["light", 1200],
      ["dark", 380],
    ] as const) {
      await Promise.all([bob.emulateMedia({ colorScheme }), bob.setViewportSize({ width, height: 760 })]);
      const { violations }: any = await bob.evaluate("axe.run({ resultTypes: ['violations'] })");
      const serious = violations.filter(({ impact }: any) => ["serious", "critical"].includes(impact));
      complaints.push(
        ...serious.map(({ id, nodes }: any) => `${name}, ${colorScheme}: ${id} at ${nodes[0].html.slice(0, 150)}`),
      );
      if ((await bob.evaluate("document.documentElement.scrollWidth")) !== width)
        complaints.push(`${name} is wider than ${width}`);
      if (process.env.SCREENSHOTS)
        await bob.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${colorScheme}.png`) });
    }
  }
  await bob.setViewportSize({ width: 1200, height: 760 });
  expect(complaints).toEqual([]);
});

test("a reviewer finds the hand edit, follows its row, rejects it by keyboard, and takes the evidence away", async () => {
  await bob.goto(web.origin);
  expect((await texts(bob, ".tables tbody td:first-child"))[0]).toBe("vendors");
  await click(bob, /^vendors$/);
  expect(await texts(bob, ".commits tbody tr")).toHaveLength(6);
  await bob.getByLabel("or from").fill("1");
  await follow(bob, () => bob.getByRole("switch", { name: "Net" }).click());
  expect(await texts(bob, ".commits tbody tr")).toEqual([
    expect.stringMatching(/version 3\tann@example.com manual\tUPDATE\tnotebook 2871\t~1/),
  ]);
  await click(bob, "version 3");
  expect([await texts(bob, "mark del"), await texts(bob, "mark ins")]).toEqual([
    ['"DE00 1000 0617"'],
    ['"LI00 9999 0042"'],
  ]);
  expect(await texts(bob, "dd code")).toEqual(["id = 617"]);
  expect(await bob.getByRole("link", { name: "notebook 2871" }).getAttribute("href")).toBe(
    "https://workspace.example.com/editor/notebooks/2871",
  );
  await click(bob, /^id=617$/);
  expect(await texts(bob, ".changes td .badge")).toEqual(["insert", "delete", "insert", "update", "delete", "insert"]);
  expect(await texts(bob, ".blame tbody tr")).toHaveLength(4);

  await click(bob, "Review queue");
  for (const key of ["j", "j", "k", "r"]) await bob.keyboard.press(key);
  await bob.keyboard.type(MARKUP);
  await follow(bob, () => bob.keyboard.press("Enter"));
  expect(await texts(bob, "#saved:visible")).toEqual(["Your verdict is on the record."]);
  expect((await texts(bob, "article h2")).join()).not.toContain("vendors");
  expect(
    await archive.query("SELECT table_name, version, verdict, note, reviewed_by, role FROM audit.reviews"),
  ).toEqual([
    {
      table_name: "vendors",
      version: 3,
      verdict: "rejected",
      note: MARKUP,
      reviewed_by: "bob@example.com",
      role: role("reviewers"),
    },
  ]);

  await bob.goto(`${web.origin}/evidence?table=vendors&manual=1`);
  const [download] = await Promise.all([
    bob.waitForEvent("download"),
    bob.getByRole("link", { name: "Signed bundle" }).click(),
  ]);
  expect(await checkBundle(await download.path(), publicKey)).toMatchObject({ problems: [] });
  const csv = await (await bob.request.get(`${web.origin}/download/changes.csv?table=vendors&manual=1`)).text();
  expect(csv.trim()).toBe((await archive.cli("changes", "vendors", "--manual", "--format", "csv")).stdout.trim());

  const read = web.logs.map((line) => JSON.parse(line)).filter(({ page }) => page === "/row");
  expect(read.at(-1)).toMatchObject({
    person: "bob@example.com",
    actingAs: role("reviewers"),
    tables: "vendors",
    status: 200,
  });
  expect(web.logs.join()).not.toMatch(/LI00|id=617|id%3D|secret/);
});

test("caveats stand above the answer, and in a download's name", async () => {
  await bob.goto(`${web.origin}/timeline?table=orders`);
  const { stderr } = await archive.cli("commits", "orders");
  expect((await texts(bob, ".caveats li")).map((text) => `note: ${text.replace(" ", ": ")}\n`).join("")).toBe(stderr);
  expect(await bob.locator(".caveats ~ .scroll").count()).toBe(1);
  const { "content-disposition": disposition } = (
    await bob.request.get(`${web.origin}/download/changes.csv?table=orders`)
  ).headers();
  expect(disposition).toContain("changes.caveats-gap.csv");
});

test("markup stays text, numbers keep their digits, and each kind of missing value looks its own", async () => {
  const paths = [
    "/",
    "/timeline",
    "/reviews",
    "/commit?table=vendors&version=3",
    `/commit?${odd}&version=0`,
    `/table?${odd}&at=now`,
    `/evidence?${odd}`,
  ];
  for (const path of [...paths, `/timeline?user=${encodeURIComponent(MARKUP)}`, `/row?${odd}&key=9007199254740993`]) {
    await bob.goto(web.origin + path);
    expect(await bob.evaluate("[document.scripts.length, document.images.length]")).toEqual([1, 0]);
    expect(await bob.locator("main").innerText()).toContain(MARKUP);
  }
  const kinds = [".null", ".empty", ".masked", ".erased"].map((kind) => `.blame ${kind}`);
  expect(await Promise.all(kinds.map((kind) => texts(bob, kind)))).toEqual([
    ["null"],
    ['""'],
    [expect.stringMatching(/^hash /), "redacted"],
    ["erased"],
  ]);
  const looks = await bob.evaluate(
    `${JSON.stringify(kinds)}.map((kind) => { const style = getComputedStyle(document.querySelector(kind)); return style.color + style.outlineStyle; })`,
  );
  expect(new Set(looks as string[]).size).toBe(4);
  expect(await texts(bob, ".blame tbody tr")).toHaveLength(508);
  expect(await bob.content()).toContain("9007199254740993");
  expect(await bob.content()).not.toMatch(/THE END|quokka|wombat|901-55/);
  expect(
    await (
      await bob.request.get(web.origin + (await bob.getByRole("link", { name: "Show whole" }).getAttribute("href")))
    ).text(),
  ).toContain("THE END");
});

test("a commit's pages list each change once", async () => {
  await bob.goto(`${web.origin}/commit?table=vendors&version=2&skip=900`);
  const keys = await texts(bob, ".changes td:nth-child(2)");
  await click(bob, "More changes");
  expect(new Set([...keys, ...(await texts(bob, ".changes td:nth-child(2)"))]).size).toBe(100);
  expect(await bob.getByRole("link", { name: "More changes" }).count()).toBe(0);
});

describe("who gets in", () => {
  const query = "table=vendors&version=3&key=617&at=now&from=2&to=5";
  const ROUTES = [...Object.keys(PAGES), ...Object.keys(DOWNLOADS).map((name) => `/download/${name}`)];
  const VALUES = /LI00|DE00|Vendor \d|id = 617|KY07|DE07|long long/;
  const post = (page: Page, csrf: string, headers = {}) =>
    page.request.post(`${web.origin}/review`, {
      headers,
      form: { csrf, table: "vendors", generation: 1, version: 3, verdict: "approved", note: "Fine." },
    });

  /** Of every route, about vendors and about all tables. */
  async function everything(page: Page, table = "vendors") {
    const answers: string[] = [];
    for (const route of ROUTES) {
      for (const parameters of [query.replace("vendors", table), "sample=5&seed=1", "column=bank_account", ""]) {
        const response = await page.request.get(`${web.origin}${route}?${parameters}`);
        expect([route, response.status()]).not.toEqual([route, 500]);
        const isZip = response.headers()["content-type"] === "application/zip";
        if (isZip) writeFileSync(join(folder, "got.zip"), await response.body());
        answers.push(
          `${route} ${response.status()} ${isZip ? unzipped(join(folder, "got.zip")) : await response.text()}`,
        );
      }
    }
    return answers;
  }

  test("a reviewer sees values on these routes, so the checks below can fail", async () => {
    const showing = (await everything(bob)).filter((text) => VALUES.test(text)).map((text) => text.split(" ")[0]);
    expect([...new Set(showing)]).toEqual(
      expect.arrayContaining([
        "/commit",
        "/row",
        "/table",
        "/diff",
        "/evidence",
        "/download/bundle.zip",
        "/download/rows.csv",
      ]),
    );
  });

  test("someone who is not signed in is sent to the provider, and a foreign host or a forged cookie gets nothing", async () => {
    const [cookie] = (await bob.context().cookies(web.origin)).filter(({ name }) =>
      name.includes("delta-audit-session"),
    );
    expect(cookie).toMatchObject({
      httpOnly: true,
      sameSite: "Lax",
      expires: expect.closeTo(Date.now() / 1000 + 8 * 3600, -4),
    });
    const forged = `${cookie!.name}=${cookie!.value.replace(/^.../, "eyI")}`;
    for (const route of ROUTES) {
      const response = await fetch(`${web.origin}${route}?${query}`, {
        redirect: "manual",
        headers: { cookie: forged },
      });
      expect([response.status, await response.text()]).toEqual([303, ""]);
    }
    expect((await fetch(`${web.origin}/review`, { method: "POST" })).status).toBe(401);
    const headers = { host: "evil.example.com", cookie: `${cookie!.name}=${cookie!.value}` };
    expect(
      await new Promise((resolve) => get(web.origin, { headers }, (response) => resolve(response.resume().statusCode))),
    ).toBe(421);
    expect(await (await signIn("unverified@example.com")).locator("main").innerText()).toContain("not verified");
  });

  test("a stranger learns nothing", async () => {
    const page = await signIn("sam@example.com");
    const answers = await everything(page);
    expect(answers.filter((text) => !text.includes(" 403 ") || /vendors|orders/.test(text))).toEqual([]);
    expect((await post(page, await csrfOf(page))).status()).toBe(403);
  });

  test("the reader of another table can't tell this one from one that does not exist", async () => {
    const page = await signIn("olga@example.com");
    const [hidden, missing] = [await everything(page), await everything(page, "nothing")];
    expect(hidden.filter((text) => VALUES.test(text) || /payees|bank-details/.test(text))).toEqual([]);
    const named = (answers: string[]) =>
      answers
        .filter((_, at) => at % 4 === 0)
        .map((text) => text.replace(/vendors|nothing(?=&)/g, "T").replace(/\d+[smh] ago/g, ""));
    expect(named(hidden)).toEqual(named(missing));
    expect(hidden.filter((text, at) => at % 4 !== 0 && text.includes("vendors"))).toEqual([]);
    expect((await post(page, await csrfOf(page))).status()).toBe(404);
  });

  test("a monitor sees who and when, and no value or note", async () => {
    const page = await signIn("mo@example.com", "/commit?table=vendors&version=3");
    expect(await page.locator("main").innerText()).toMatch(
      /ann@example.com[^]*may not read this table's values[^]*rejected by bob@example.com/,
    );
    expect(await page.locator("main").innerText()).not.toContain("window.ran");
    expect((await everything(page)).filter((text) => VALUES.test(text))).toEqual([]);
    expect((await post(page, await csrfOf(page))).ok()).toBe(false);
  });

  test("the author can't sign off, and another site can't for anyone", async () => {
    const ann = await signIn("ann@example.com");
    expect(await (await post(ann, await csrfOf(ann))).text()).toMatch(
      /nobody signs off their own change[^]*Your note was: <bdi>Fine/,
    );
    await bob.goto(web.origin);
    expect((await post(bob, await csrfOf(ann))).status()).toBe(403);
    expect((await post(bob, await csrfOf(bob), { origin: "https://evil.example.com" })).status()).toBe(403);
    expect(await archive.query("SELECT FROM audit.reviews WHERE verdict = 'approved'")).toEqual([]);
  });

  test("someone with two roles can switch, a signed-out cookie is dead, and a flood is refused", async () => {
    const page = await signIn("two@example.com");
    await page.getByLabel("Your role").selectOption(role("monitor"));
    await follow(page, () => page.getByRole("button", { name: "Switch" }).click());
    expect((await page.request.get(`${web.origin}/row?${query}`)).status()).toBe(403);
    const cookie = (await page.context().cookies(web.origin)).map(({ name, value }) => `${name}=${value}`).join("; ");
    const status = async (path: string) =>
      (await fetch(web.origin + path, { headers: { cookie }, redirect: "manual" })).status;
    await follow(page, () => page.getByRole("button", { name: "Sign out" }).click());
    expect(await status("/")).toBe(303);

    const flooding = await signIn("flood@example.com");
    const statuses = await Promise.all(
      Array.from({ length: 301 }, async () => (await flooding.request.get(`${web.origin}/none`)).status()),
    );
    expect(new Set(statuses)).toEqual(new Set([404, 429]));
  });
});

test("a page that waits says so, and closing its tab ends its query", async () => {
  const waiting = async () =>
    (
      await archive.query(
        "SELECT FROM pg_stat_activity WHERE usename = $1 AND wait_event_type = 'Lock'",
        role("console"),
      )
    ).length;
  const page = await bob.context().newPage();
  await page.goto(`${web.origin}/timeline?table=vendors`);
  let said = "";
  await page.exposeFunction("say", (text: string) => (said = text));
  await archive.database.transaction(async (transaction) => {
    await transaction.script("LOCK archive.blocks");
    await page.evaluate(`new MutationObserver(() => say(document.getElementById("loading").textContent)).observe(document.getElementById("loading"), { childList: true });
      document.querySelector(".commits a").click()`);
    await until("the query waits", async () => (await waiting()) === 1 && said.startsWith("Asking the archive"));
    await page.close();
    await until("the query has ended", async () => (await waiting()) === 0, 20);
  });
});

function unzipped(file: string) {
  return execFileSync(
    "python3",
    [
      "-c",
      "import sys, zipfile; z = zipfile.ZipFile(sys.argv[1]); [sys.stdout.buffer.write(z.read(n)) for n in z.namelist()]",
      file,
    ],
    { maxBuffer: 2 ** 28 },
  ).toString();
}
