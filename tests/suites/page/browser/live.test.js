import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import {
  eventually,
  fencepost,
  inspected,
  launch,
  live,
  overflowsSideways,
  row,
  scratch,
  seen,
} from "./support.js";

const browser = await launch();
after(() => browser.close());

const flags = (offset) => [`LSO ${offset}`, `HW ${offset}`, `END ${offset}`];

test("a real producer is fenced while the page watches, and the page says why", async (t) => {
  const { attempt, run, page, press, drawn } = await live(t, browser);
  await run("zombie = producer('billing'); send(zombie, 'orders', 'first')");
  await drawn(["LSO 0", "0 open", "HW 1", "END 1"]);
  assert.deepEqual(await seen(page, "orders:0"), [[], [0]]);
  await page.locator("#why li", { hasText: "orders:0" }).getByText("billing").waitFor();

  await run(
    "heir = producer('billing'); send(heir, 'orders', 'second'); heir.commit_transaction()",
  );
  assert.equal(await attempt("zombie.commit_transaction()"), "_FENCED");
  await drawn(["0 aborted", "1 abort", "2 committed", "3 commit", ...flags(4)]);
  assert.deepEqual(await seen(page, "orders:0"), [[2], [0, 2]]);
  await page
    .locator("#why li", { hasText: /fenced/i })
    .first()
    .waitFor();

  await press("Refusals");
  await page.locator("#events li", { hasText: "INVALID_PRODUCER_EPOCH" }).waitFor();
  assert.equal(await page.locator("#events li:not(.refused-event)").count(), 0);

  await run("heir.begin_transaction(); send(heir, 'orders', 'third')");
  await press("Fence");
  await page.getByRole("status").getByText("billing").waitFor();
  assert.equal(await attempt("heir.commit_transaction()"), "_FENCED");
});

test("a paused page stays put, scrubs back, and returns to live", async (t) => {
  const { run, page, press, drawn } = await live(t, browser);
  await run("a = producer('a'); send(a, 'orders', 'one'); a.commit_transaction()");
  await drawn(["0 committed", "1 commit", ...flags(2)]);
  await press("Pause");
  await run("send(producer(), 'orders', 'two')");
  await page.getByText(/\d new/).waitFor();
  assert.deepEqual(await row(page, "orders:0"), ["0 committed", "1 commit", ...flags(2)]);
  assert.equal(await page.locator(".action").count(), 0);

  await page.locator("#events .appended-event button").last().click();
  await drawn(["LSO 0", "0 open", "HW 1", "END 1"]);
  await page.keyboard.press("Home");
  await page.getByText("No topics yet").waitFor();
  await page.getByRole("button", { name: "Return to live" }).click();
  await drawn(["0 committed", "1 commit", "2 plain", ...flags(3)]);
});

test("offsets are shown as staged until their markers are released", async (t) => {
  const { run, page, press } = await live(t, browser, ["--topic", "in"]);
  const offsets = () => page.locator("#groups .offsets tbody tr > *").allTextContents();
  await run("send(producer(), 'in', 'x', 'y'); c = member('workers', 'in'); a = producer('a')");
  await press("Hold", page.getByRole("group", { name: "Markers" }));
  await page.locator("#events .controlled-event").waitFor();
  await run("send(a, 'orders', 'out'); stage(a, c, 'in', 2); a.commit_transaction()");
  await page.locator("#transactions").getByText("PrepareCommit").waitFor();
  assert.deepEqual(await offsets(), ["in:0", "–", "2", "–"]);
  await page.locator("#transactions").getByText("workers: in:0 → 2").waitFor();
  await press("Release", page.getByRole("group", { name: "Markers" }));
  await eventually(offsets, ["in:0", "2", "–", "0"]);
  await press("Evict");
  await page.locator("#groups").getByText("0 members").waitFor();
});

test("the broker accepts what every fault button sends", async (t) => {
  const { run, page, press } = await live(t, browser);
  await run("c = member('workers', 'orders'); a = producer('a'); send(a, 'orders', 'x')");
  const accepted = async (click) => {
    const [response] = await Promise.all([page.waitForResponse("**/api/**"), click]);
    assert.equal(response.status(), 200, await response.text());
  };
  const node = page.getByRole("listitem", { name: "Node 3" });
  for (const name of ["Time out", "Rebalance", "Move leader", "Freeze", "Unfreeze", "Skip 1 min"]) {
    await accepted(press(name));
  }
  for (const name of ["Stall", "Resume", "Stop", "Start"]) await accepted(press(name, node));
  await accepted(press("Freeze"));
  await accepted(press("Crash", node));
  await node.getByText("crashed").waitFor();
  await accepted(press("Start", node));
  const rules = await page.getByRole("group", { name: "Next" }).getByRole("button").all();
  for (const button of rules) await accepted(button.click());

  await eventually(() => page.locator("#rules .items > li").count(), rules.length);
  await accepted(press("Remove", page.locator("#rules .items > li").first()));
});

test("markup and arbitrary bytes stay text, on a narrow screen too", async (t) => {
  const { run, page, press } = await live(t, browser);
  const markup = "</script><img src=x onerror=alert(1)>";
  await page.setViewportSize({ width: 340, height: 700 });
  await run(`m = '${markup}'; a = producer(m + '\\u202e' + 'x' * 300); member(m, 'orders')`);
  await run("send(a, 'orders', m, key=b'\\x00\\x1b\\xff', headers=[(m, None)])");
  await page.locator(".cell").click();
  const fields = await inspected(page);
  assert.equal(fields.Key, "\\x00\\x1b\ufffd 3 bytes");
  assert.equal(fields.Value, `${markup} 37 bytes`);
  assert.equal(fields.Headers, `${markup} = no value`);
  assert.equal(fields["Transactional id"], `${markup}\\u202e${"x".repeat(300)}`);
  assert.deepEqual([fields.Epoch, fields.Sequence], ["0", "0"]);
  await press("Hex");
  await eventually(async () => (await inspected(page)).Key, "00 1b ff 3 bytes");
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await overflowsSideways(page), false);
});

test("a million records and a thousand partitions make a small page", async (t) => {
  const topics = ["--topic", "wide:1000", "--topic", "quiet"];
  const { cluster, run, page, press } = await live(t, browser, topics);
  await run("send(producer(), 'quiet', 'early')");
  await run("a = producer('a'); send(a, 'orders', 'holds the LSO')");
  await run("p = producer(None, {'queue.buffering.max.messages': 0, 'batch.num.messages': 400})");
  await run("send(p, 'orders', *map(str, range(1, 1_000_000)))");
  await run("[p.produce('wide', 'x', partition=n) for n in range(1000)]; p.flush()");
  await page.getByText(/Older history was dropped/).waitFor();
  await page.reload();
  await page.getByText(/Older history was dropped/).waitFor();
  const pieces = await row(page, "orders:0");
  assert.deepEqual(
    [pieces[0], ...pieces.slice(-3)],
    ["LSO 0", "999999 plain", "HW 1000000", "END 1000000"],
  );
  assert.deepEqual(await row(page, "quiet:0"), ["0 plain", ...flags(1)]);
  assert.ok((await page.locator("*").count()) < 2000);
  const feed = await (await fetch(`${cluster.control}/page/feed`)).text();
  assert.ok(feed.length < 2 ** 21, `the feed has ${feed.length} bytes`);

  await page.locator(".cell[data-offset='999999']").click();
  await page.keyboard.press("Home");
  await eventually(async () => (await inspected(page)).Value, "holds the LSO 13 bytes");
  await page.keyboard.press("ArrowRight");
  await eventually(async () => (await inspected(page)).Value, "1 1 byte");

  await page.getByRole("searchbox", { name: "Filter partitions" }).fill("wide:999");
  await eventually(() => row(page, "wide:999"), ["0 plain", ...flags(1)]);
  await page.getByRole("searchbox", { name: "Filter partitions" }).clear();
  await press("Held back (1)");
  await eventually(() => page.locator(".partition h3").allTextContents(), ["orders:0"]);
});

test("records vanish when an unclean election or a reset takes them", async (t) => {
  const { ctl, run, page, drawn } = await live(t, browser);
  ctl("stall", "2");
  await run("send(producer(None, {'acks': 1}), 'orders', 'lost')");
  await drawn(["LSO 0", "HW 0", "0 plain", "END 1"]);
  assert.deepEqual(await seen(page, "orders:0"), [[], []]);
  ctl("move-leader", "orders:0", "2", "--unclean");
  await drawn(flags(0));

  await run("a = producer('a'); send(a, 'orders', 'kept')");
  await drawn(["LSO 0", "0 open", "HW 1", "END 1"]);
  assert.equal(await page.locator(".cell .caption").textContent(), "kept");
  ctl("reset");
  await drawn(flags(0));
  assert.equal(await page.locator("#transactions li").count(), 0);
});

test("an open record is the one that is at its offset now", async (t) => {
  const { run, ctl, page, press } = await live(t, browser);
  const value = async () => (await inspected(page)).Value;
  const reopened = async (expected) => {
    await page.locator(".cell", { hasText: expected }).waitFor();
    if ((await page.locator(".inspector").count()) === 0) await page.locator(".cell").first().click();
    await eventually(value, `${expected} 3 bytes`);
  };
  await run("send(producer(), 'orders', 'one')");
  await reopened("one");
  ctl("reset");
  await run("send(producer(), 'orders', 'two')");
  await reopened("two");
  await run("delete_topic('orders'); send(producer(), 'orders', 'six', 'ten')");
  await reopened("six");
  await press("Hex");
  await page.keyboard.press("ArrowRight");
  await eventually(value, "74 65 6e 3 bytes");
});

test("values and names that differ look different", async (t) => {
  const long = "payments-settlement-eu-west-1-".repeat(4);
  const { run, page } = await live(t, browser, ["--topic", `${long}:2`]);
  await run(`a, b = producer('${long}a'), producer('${long}b')`);
  await run("send(a, 'orders', None, 'null', '')");
  await run(`send(b, 'orders', *(json.dumps({'type': 'settlement', 'id': n}) for n in (7, 8)))`);
  const texts = (selector) => page.locator(selector).allTextContents();
  await eventually(() => texts(".cell .caption"), ["tombstone", "null", "empty", "…7}", "…8}"]);
  assert.deepEqual(await texts(".cell .stand-in"), ["tombstone", "empty"]);
  assert.deepEqual(await texts(".cell .who"), ["…a", "…a", "…a", "…b", "…b"]);
  const isCut = (all) => all.some((it) => it.scrollWidth > it.clientWidth);
  assert.equal(await page.locator("h3 .name").evaluateAll(isCut), false);
});

test("a double click is one command, and the theme outlives a reload", async (t) => {
  const { ctl, page, press } = await live(t, browser);
  const node = page.getByRole("listitem", { name: "Node 3" });
  await press("Stop", node);
  // The second half comes once the button is ready to do the opposite, however slow the machine is.
  const start = node.getByRole("button", { name: "Start", disabled: false });
  await start.dispatchEvent("click", { detail: 2 });
  await press("Switch between light and dark");
  await node.getByText("stopped").waitFor();
  assert.equal(await page.locator(".toast .bad").count(), 0);
  const scheme = () => page.evaluate(() => getComputedStyle(document.documentElement).colorScheme);
  const chosen = await scheme();
  await page.reload();
  assert.equal(await scheme(), chosen);
  assert.equal(JSON.parse(ctl("--json", "state")).nodes[2].running, false);
});

const skip = process.env.FIREFOX && "Playwright reports no download from a stock Firefox";

test("what has happened can be saved as a scenario that passes", { skip }, async (t) => {
  const { run, page, press, drawn } = await live(t, browser);
  await run("a = producer('a'); send(a, 'orders', 'one'); a.commit_transaction()");
  await drawn(["0 committed", "1 commit", ...flags(2)]);
  const [download] = await Promise.all([page.waitForEvent("download"), press("Save as scenario")]);
  const file = join(scratch(t), download.suggestedFilename());
  await download.saveAs(file);
  const { status, stdout } = fencepost("run", file);
  assert.equal(status, 0, stdout);
  assert.match(stdout, /sends "one"/);
});
