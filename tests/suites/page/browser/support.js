// A browser, the binary and a real client. ../main.rs sets the variables below.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { chromium, firefox } from "playwright-core";

const { FENCEPOST, CHROMIUM, FIREFOX, PYTHON } = process.env;
const PATIENCE = 120_000;

const cleanUps = new WeakMap();

/** Like `t.after`, but last in, first out: a tab closes before the server that it talks to. */
function defer(t, cleanUp) {
  if (!cleanUps.has(t)) {
    cleanUps.set(t, []);
    t.after(async () => {
      const failures = [];
      for (const each of cleanUps.get(t).reverse()) {
        await Promise.resolve(each()).catch((failure) => failures.push(failure));
      }
      assert.ifError(failures[0]);
    });
  }
  cleanUps.get(t).push(cleanUp);
}

export const PHONE = { viewport: { width: 375, height: 667 } };

/**
 * A stock Firefox is driven over WebDriver BiDi. Playwright 1.65 and later send it a command that
 * Firefox 153 lacks, which is why package.json has an older one.
 */
export const launch = () =>
  FIREFOX
    ? firefox.launch({ channel: "moz-firefox", executablePath: FIREFOX })
    : chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });

/** Opens a tab. The test fails on a console error, a dialog, or a request to anywhere else. */
export async function open(t, browser, url, { alsoFrom, ...options } = {}) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, ...options });
  page.setDefaultTimeout(PATIENCE);
  const problems = [];
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("dialog", (dialog) => problems.push(`dialog: ${dialog.message()}`));
  const home = url.startsWith("file:") ? url : new URL(url).origin;
  const allowed = [home, `blob:${home}`, alsoFrom ?? home];
  const expected = (address) => allowed.some((start) => address.startsWith(start));
  page.on("request", (request) => expected(request.url()) || problems.push(request.url()));
  defer(t, async () => {
    await page.close();
    assert.deepEqual(problems, []);
  });
  await page.goto(url);
  return page;
}

/** Waits until `read` gives `expected`, and otherwise fails with the last difference. */
export async function eventually(read, expected) {
  const deadline = Date.now() + PATIENCE;
  let actual = await read();
  while (!isDeepStrictEqual(actual, expected) && Date.now() < deadline) {
    await sleep(50);
    actual = await read();
  }
  assert.deepEqual(actual, expected);
}

/** A partition's row as it is drawn, such as `["0 committed", "1 commit", "LSO 2", ...]`. */
export const row = (page, partition) =>
  page
    .getByRole("article", { name: partition, exact: true })
    .locator(".cell, .flag, .gap")
    .evaluateAll((pieces) =>
      pieces.map(({ dataset: { offset }, classList, textContent }) =>
        offset ? `${offset} ${classList[classList.contains("marker") ? 2 : 1]}` : textContent,
      ),
    );

/** The offsets listed under read_committed and under read_uncommitted. */
export const seen = (page, partition) =>
  page
    .locator("#readers tr", { has: page.getByText(partition, { exact: true }) })
    .locator("td")
    .evaluateAll((cells) =>
      cells.map((cell) => [...cell.querySelectorAll(".token")].map((it) => +it.dataset.offset)),
    );

/** The open record's fields, by name. */
export const inspected = (page) =>
  page
    .locator(".inspector dl > div")
    .evaluateAll((fields) =>
      Object.fromEntries(fields.map((it) => [it.firstChild.textContent, it.lastChild.textContent])),
    );

export const overflowsSideways = (page) =>
  page.evaluate(() => document.documentElement.scrollWidth > innerWidth);

/** Starts a program that talks in lines, and ends it with the test. */
function converse(t, program, args) {
  const child = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
  defer(t, () => child.kill());
  const signal = (name) => child.kill(name);
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const hear = async () => (await lines.next()).value ?? assert.fail(`${program} has ended`);
  return { hear, signal, say: (line) => child.stdin.write(`${line}\n`) };
}

export async function serve(t, ...flags) {
  const server = converse(t, FENCEPOST, ["serve", "--port", "0", "--json", ...flags]);
  return { ...JSON.parse(await server.hear()), signal: server.signal };
}

/** Gives a function that runs one statement in client.py, and returns `ok` or Kafka's error. */
export function client(t, { bootstrap }) {
  const python = converse(t, PYTHON, [join(import.meta.dirname, "client.py"), bootstrap]);
  return (statement) => {
    python.say(JSON.stringify(statement));
    return python.hear();
  };
}

export const fencepost = (...args) =>
  spawnSync(FENCEPOST, args, { encoding: "utf8", maxBuffer: 2 ** 28 });

/** A new cluster, a real client of it, and its page. */
export async function live(t, browser, flags = [], options = {}) {
  const cluster = await serve(t, "--topic", "orders", ...flags);
  const attempt = client(t, cluster);
  const run = async (statement) => assert.equal(await attempt(statement), "ok");
  const ctl = (...words) => {
    const { status, stdout, stderr } = fencepost("ctl", "--control", cluster.control, ...words);
    assert.equal(status, 0, stderr);
    return stdout;
  };
  const page = await open(t, browser, cluster.control, options);
  const press = (name, within = page) => within.getByRole("button", { name, exact: true }).click();
  const drawn = (expected) => eventually(() => row(page, "orders:0"), expected);
  return { cluster, attempt, run, ctl, page, press, drawn };
}

export function scratch(t) {
  const folder = mkdtempSync(join(tmpdir(), "fencepost-page-"));
  defer(t, () => rmSync(folder, { recursive: true }));
  return folder;
}

/** Runs a subcommand with `--html`, and gives its result and the file's address. */
export function exported(t, subcommand, ...args) {
  const file = join(scratch(t), "report.html");
  return { ...fencepost(subcommand, "--html", file, ...args), url: pathToFileURL(file).href };
}
