// The browser's half of `bench/run page`: answers each line of its input with a number.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { launch } from "./support.js";

const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
const devtools = await page.context().newCDPSession(page);
const responses = [];
let ended = false;
let typing;

/** Narrows the partitions and widens them again, for as long as the page is measured. */
async function type() {
  await page.getByRole("searchbox", { name: "Filter partitions" }).focus();
  while (!ended) {
    const started = performance.now();
    await page.keyboard.press(responses.length % 2 ? "Backspace" : "1");
    await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn))));
    responses.push(performance.now() - started);
    await sleep(500);
  }
}

const sorted = () => responses.toSorted((a, b) => a - b);
const orders = {
  open: () => page.goto(process.argv[2]).then(() => page.locator(".cell").first().waitFor()),
  close: () => page.goto("about:blank").then(() => 0),
  type: () => void (typing = type()),
  median: () => sorted()[responses.length >> 1],
  slowest: () => sorted().at(-1),
  heap: async () => {
    await devtools.send("HeapProfiler.collectGarbage");
    return (await devtools.send("Runtime.getHeapUsage")).usedSize;
  },
};

for await (const order of createInterface(process.stdin)) console.log((await orders[order]()) ?? 0);
ended = true;
await typing;
await browser.close();
