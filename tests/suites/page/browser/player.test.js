import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, test } from "node:test";
import {
  eventually,
  exported,
  fencepost,
  inspected,
  launch,
  open,
  overflowsSideways,
  PHONE,
  row,
  scratch,
  seen,
  serve,
} from "./support.js";

const browser = await launch();
after(() => browser.close());

const title = (page) => page.locator("#step h2").textContent();
const at = (page, step) => page.getByText(`Step ${step + 1} of`).waitFor();
const flags = (offset) => `LSO ${offset}, HW ${offset}, END ${offset}`;

/** For each step: the row of orders:0, what read_committed sees, and what read_uncommitted sees. */
const STORIES = {
  "eos-fencing": [
    [flags(0)],
    [flags(0)],
    ["LSO 0, 0 open, 1 open, HW 2, END 2", [], [0, 1]],
    [`0 committed, 1 committed, 2 commit, ${flags(3)}`, [0, 1], [0, 1]],
    ["0 committed, 1 committed, 2 commit, LSO 3, 3 open, HW 4, END 4", [0, 1], [0, 1, 3]],
    [
      `0 committed, 1 committed, 2 commit, 3 committed, 4 commit, ${flags(5)}`,
      [0, 1, 3],
      [0, 1, 3],
    ],
    [
      `0 committed, 1 committed, 2 commit, 3 committed, 4 commit, ${flags(5)}`,
      [0, 1, 3],
      [0, 1, 3],
    ],
  ],
  "concurrent-txn-lso": [
    [flags(0)],
    ["LSO 0, 0 open, HW 1, END 1", [], [0]],
    ["LSO 0, 0 open, 1 open, HW 2, END 2", [], [0, 1]],
    ["LSO 0, 0 open, 1 committed, 2 commit, HW 3, END 3", [], [0, 1]],
    [`0 committed, 1 committed, 2 commit, 3 commit, ${flags(4)}`, [0, 1], [0, 1]],
  ],
};

const picture = async (page) => [
  (await row(page, "orders:0")).join(", "),
  ...(await seen(page, "orders:0")),
];

for (const [name, steps] of Object.entries(STORIES)) {
  test(`${name} draws Kafka's offsets, forward by button and back by key`, async (t) => {
    const { control } = await serve(t);
    const page = await open(t, browser, control);
    await page.getByRole("link", { name: "Scenarios" }).click();
    await page
      .getByRole("link")
      .filter({ has: page.getByText(name, { exact: true }) })
      .click();
    for (const [step, expected] of steps.entries()) {
      if (step > 0) await page.getByRole("button", { name: "Next step" }).click();
      await at(page, step);
      await eventually(() => picture(page), expected);
      assert.equal(await page.locator("#takeaway").count(), Number(step === steps.length - 1));
    }
    await page.locator("#takeaway").getByText("isolation.level", { exact: true }).waitFor();
    for (let step = steps.length - 2; step >= 0; step--) {
      await page.keyboard.press("ArrowLeft");
      await at(page, step);
      assert.deepEqual(await picture(page), steps[step]);
    }
    const live = JSON.parse(fencepost("ctl", "--control", control, "--json", "state").stdout);
    assert.deepEqual([live.partitions, live.transactions], [[], []]);
  });
}

test("a link opens at its step, and the address follows the reader", async (t) => {
  const { control } = await serve(t);
  const page = await open(t, browser, `${control}/?scenario=concurrent-txn-lso&t=3`);
  assert.equal(await title(page), "B committed with the LSO held");
  await page.locator("#why").getByText("1 committed record").waitFor();
  await page.keyboard.press("Home");
  await page.waitForURL(/t=0$/);

  await page.goto(`${control}/?scenario=concurrent-txn-lso&t=99`);
  await at(page, 4);
  await page.goto(`${control}/?scenario=<b>nope`);
  await page.getByText("Nothing here is called “<b>nope”").waitFor();
});

test("playing moves on by itself, until it is paused", async (t) => {
  const page = await open(t, browser, exported(t, "run", "eos-fencing").url);
  await page.clock.install();
  await page.clock.pauseAt(Date.now() + 3_600_000);
  await page.keyboard.press("Space");
  await page.getByRole("button", { name: "Pause" }).waitFor();
  await page.clock.runFor(11_000);
  await at(page, 1);
  await page.getByRole("button", { name: "Pause" }).click();
  await page.clock.runFor(60_000);
  assert.equal(await title(page), "First transaction begun");
});

test("the snippet on offer embeds the player in another site, in 520 pixels", async (t) => {
  const { control } = await serve(t);
  const source = await open(t, browser, `${control}/?scenario=concurrent-txn-lso&t=3`);
  await source.getByRole("button", { name: "Embed" }).click();
  const snippet = await source.getByLabel("In a page").inputValue();
  const blog = createServer((_, response) => {
    response.setHeader("content-type", "text/html");
    response.end(`<body style="width:720px">${snippet}`);
  }).listen(0, "127.0.0.1");
  t.after(() => blog.close());
  await once(blog, "listening");

  const page = await open(t, browser, `http://localhost:${blog.address().port}`, {
    alsoFrom: control,
  });
  const frame = page.frames()[1];
  await eventually(() => picture(frame), STORIES["concurrent-txn-lso"][3]);
  for (const part of [".transport", "#step h2", ".strip", "#readers"]) {
    const box = await frame.locator(part).evaluate((it) => it.getBoundingClientRect().toJSON());
    assert.ok(box.bottom <= 520 && box.right <= 720, `${part} is cut off`);
  }
  assert.deepEqual(
    await frame.evaluate(() => [innerHeight, document.documentElement.scrollHeight]),
    [520, 520],
  );
  // Not by the pointer, which over BiDi does not reach into a frame from another site.
  await frame.getByRole("button", { name: "Next step" }).dispatchEvent("click");
  await at(frame, 4);
});

test("the view with fault buttons cannot be framed by another site", async (t) => {
  const { control } = await serve(t);
  assert.equal(
    (await fetch(control)).headers.get("content-security-policy"),
    "frame-ancestors 'self'",
  );
  const page = await open(t, browser, `${control}/?embed`);
  await page.getByRole("heading", { name: "Scenarios" }).waitFor();
});

test("every step of a scenario is drawn as the broker has it", async (t) => {
  const sample = ["compacted-batches", "hanging-transaction", "late-end-txn", "stuck-marker"];
  const chosen = process.env.FENCEPOST_TEST_FULL ? ["--all"] : sample;
  const { url, stdout } = exported(t, "run", ...chosen, "--json");
  const page = await open(t, browser, url, { viewport: { width: 1600, height: 900 } });
  const { scenarios } = JSON.parse(stdout);
  await page.getByText(`${scenarios.length} passed.`).waitFor();
  for (const { name, steps } of scenarios) {
    await page.goto(`${url}?scenario=${name}`);
    for (const [step, { partitions }] of steps.entries()) {
      await at(page, step);
      for (const { partition, last_stable_offset, high_watermark, rows } of partitions) {
        const drawn = await row(page, partition);
        const cells = drawn.filter((piece) => /^\d+ (?!removed)/.test(piece));
        const expected = rows.map(
          ({ offset, status, outcome }) => `${offset} ${status ?? outcome}`,
        );
        const where = `${name}, step ${step}: ${partition} is drawn as ${drawn}`;
        assert.ok(
          drawn.includes(`LSO ${last_stable_offset}`) && drawn.includes(`HW ${high_watermark}`),
          where,
        );
        const whole = !drawn.some((piece) => piece.startsWith("+"));
        assert.deepEqual(
          cells,
          whole ? expected : expected.filter((it) => cells.includes(it)),
          where,
        );
      }
      await page.keyboard.press("ArrowRight");
    }
  }
});

test("an exported file opens at the step that failed, and hostile prose stays text", async (t) => {
  const markup = "</script><!--<script><img src=x onerror=alert(1)> $& \u2028";
  const file = join(scratch(t), "hostile.yaml");
  const send = { by: "tx", topic: "orders", key: markup, value: markup };
  const scenario = {
    version: 1,
    title: markup,
    summary: markup,
    takeaway: markup,
    topics: { orders: { partitions: 1 } },
    actors: { tx: { "transactional.id": markup } },
    steps: [
      { title: "Ready", do: [{ init: { by: "tx" } }, { begin: { by: "tx" } }] },
      {
        title: markup,
        say: `\`${markup}\``,
        do: [{ send }, { expect: { partition: "orders:0", "high-watermark": 7 } }],
      },
    ],
  };
  writeFileSync(file, JSON.stringify(scenario).replaceAll("\u2028", "\\u2028"));
  const { status, stderr, url } = exported(t, "run", "eos-fencing", file);
  assert.equal(status, 1, stderr);

  const page = await open(t, browser, url, {
    viewport: { width: 360, height: 700 },
  });
  assert.equal((await title(page)).trim(), markup.trim());
  assert.equal(await page.locator("#step code").textContent(), markup);
  await page.locator(".lines .failed").getByText("expected: 7").waitFor();
  await page.locator(".cell").click();
  assert.ok((await inspected(page)).Value.startsWith(markup));
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await overflowsSideways(page), false);

  await page.getByRole("link", { name: "All 2 results" }).click();
  await page.getByRole("link", { name: "eos-fencing" }).click();
  await at(page, 0);
  await page.goto(`${url}?t=0`);
  assert.equal(await title(page), "Ready");
});

const APP = join(import.meta.dirname, "../../../fixtures/apps/python/app.py");

/** Verifies the Python app with one of its mistakes, and opens the file. */
async function verified(t, mistake, ...flags) {
  const topics = ["--input", "orders", "--output", "invoices"];
  const run = exported(t, "verify", ...topics, ...flags, "--", process.env.PYTHON, APP, mistake);
  assert.equal(run.status, 1, run.stderr);
  return { ...run, page: await open(t, browser, run.url) };
}

test("a failed verification opens at the records that were written twice", async (t) => {
  const { page, stdout } = await verified(t, "plain-output", "--case", "crash-after-write");
  await page.locator(".lines .failed").first().waitFor();
  await page.locator(".cell.marked").first().waitFor();
  assert.match(await page.locator(".partition h3").first().textContent(), /^invoices:/);
  const values = await page.locator(".cell.marked .caption").allTextContents();
  assert.ok(new Set(values).size < values.length, `none of ${values} is drawn twice`);

  const shown = await page.locator("main").textContent();
  const said = [/Only 1 of the \d+ cases ran/, /(?<=Rerun +)\S.*/, /crash-after-write/];
  for (const [words] of said.map((it) => stdout.match(it))) assert.ok(shown.includes(words), words);
});

/** A file with `eos-fencing`, and a copy of the same name that fails in its fifth step. */
function withFailingCopy(t) {
  const story = readFileSync(join(import.meta.dirname, "../../../../scenarios/eos-fencing.yaml"));
  const copy = join(scratch(t), "eos-fencing.yaml");
  writeFileSync(copy, String(story).replace("high-watermark: 4", "high-watermark: 44"));
  return exported(t, "run", "eos-fencing", copy).url;
}

const inView = (page, selector) =>
  page
    .locator(selector)
    .first()
    .evaluate((it) => {
      const { x, y, width, height } = it.getBoundingClientRect();
      return it.contains(document.elementFromPoint(x + width / 2, y + height - 4));
    });

test("a run that failed is never shown as its namesake that passed", async (t) => {
  const page = await open(t, browser, withFailingCopy(t));
  const grade = () => page.locator(".heading .badge").textContent();
  assert.equal(await grade(), "failed");
  await page.getByText("Step 5 of 7").waitFor();
  assert.equal(await page.locator("#takeaway").count(), 0);
  for (const word of ["passed", "failed"]) {
    await page.getByRole("link", { name: "All 2 results" }).click();
    await page.locator(".cards .badge", { hasText: word }).click();
    assert.equal(await grade(), word);
    await page.reload();
    assert.equal(await grade(), word);
  }
});

test("an embed shows a refusal and a failure without scrolling", async (t) => {
  const url = withFailingCopy(t);
  const page = await open(t, browser, url);
  for (const width of [720, 375]) {
    await page.setViewportSize({ width, height: 520 });
    await page.goto(`${url}?embed`);
    assert.ok(await inView(page, ".heading .badge.bad"));
    assert.ok(await inView(page, ".lines .failed .mark"));
    await page.goto(`${url}?embed&scenario=eos-fencing&t=6`);
    assert.match(await page.locator("#refusals").textContent(), /PRODUCER_FENCED/);
    assert.ok(await inView(page, "#refusals"));
  }
});

test("a phone opens on the picture, which has the steps' names and no empty times", async (t) => {
  const { url } = exported(t, "run", "eos-fencing");
  const page = await open(t, browser, `${url}?t=4`, PHONE);
  assert.ok(await inView(page, ".strip"));
  assert.equal(await page.locator(".cell .who").first().textContent(), "tx");
  await page.locator("#readers thead").getByText("eos").waitFor();

  // The record is not there a step earlier.
  await page.locator(".cell[data-offset='3']").click();
  await page.getByRole("button", { name: "Previous step" }).click();
  await at(page, 3);
  for (const step of [4, 5, 6]) {
    await page.keyboard.press("ArrowRight");
    await at(page, step);
    assert.doesNotMatch(await page.locator("main").textContent(), /00:00:00/);
  }
});

test("the catalogue is searched by what people paste", async (t) => {
  const page = await open(t, browser, `${(await serve(t)).control}/?scenarios`);
  const found = async (query) => {
    await page.getByRole("searchbox").fill(query);
    return page.locator(".cards .name").allTextContents();
  };
  await page.locator(".cards li").first().waitFor();
  const all = await found("");
  const logLine = "org.apache.kafka.common.errors.ProducerFencedException: There is a newer one";
  for (const query of ["exactly once", "read_committed", "ProducerFencedException", logLine]) {
    const names = await found(query);
    assert.ok(names.includes("eos-fencing") && names.length < all.length, `${query}: ${names}`);
  }
  assert.notDeepEqual(await found("duplicate"), []);
  assert.deepEqual(await found("marmalade"), []);
});

test("the input of a lost record is ringed and in view, and every step has words", async (t) => {
  const { page } = await verified(t, "commit-first", "--case", "crash-before-write");
  assert.match(await page.locator("#step .failed").first().textContent(), /lost/);
  assert.match(await page.locator(".partition h3").first().textContent(), /^orders:/);
  assert.ok(await inView(page, ".cell.marked"));
  for (const step of await page.locator("#outline button").all()) {
    await step.click();
    assert.notEqual(await page.locator("#step :is(.prose p, .lines li)").count(), 0);
  }
});
