// The live page with transactions running on fifty partitions.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { eventually, inspected, launch, live, PHONE, row } from "./support.js";

const browser = await launch();
after(() => browser.close());

async function busy(t, options) {
  const all = await live(t, browser, ["--topic", "wide:50"], options);
  await all.run("traffic('wide', 50, 8)");
  await eventually(() => all.page.locator("#transactions .items > li").count(), 6);
  await all.page.getByRole("button", { name: "With records (50)" }).waitFor();
  return all;
}

/** Waits until the page has been sent news `count` times. */
async function polls(page, count) {
  for (let seen = 0; seen < count; seen++) await page.waitForResponse("**/page/feed*");
}

/** Where every control is, but for the records and events, which wait for the pointer instead. */
const places = (page) =>
  page
    .locator("button:not(.cell, .gap, #events *, #why *), input:not(#events *)")
    .evaluateAll((all) => all.map((it) => it.getBoundingClientRect()).map(({ x, y }) => `${x} ${y}`));

const middle = async (locator) => {
  await locator.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await locator.boundingBox();
  return [x + width / 2, y + height / 2];
};

test("the stuck partition comes first, with the record and the producer that hold it", async (t) => {
  const { run, ctl, page, press } = await busy(t);
  await run("s = producer('stuck'); send(s, 'wide', 'the culprit', partition=41)");
  await run("send(producer(None, {'batch.num.messages': 1}), 'wide', *'x' * 4000, partition=41)");
  const blocked = () => page.locator("#why .blocked h3").allTextContents();
  await eventually(blocked, ["wide:41"]);
  assert.match(await page.locator("#why li").first().textContent(), /open transaction of stuck/);
  assert.match(ctl("explain"), /^wide:41\n/);
  assert.doesNotMatch(ctl("explain", "wide:4"), /stuck/);
  await page.getByRole("button", { name: "Held back (1)" }).waitFor();

  await page.getByRole("searchbox", { name: "Filter partitions" }).fill("wide:4");
  await eventually(blocked, []);
  await page.getByRole("searchbox", { name: "Filter partitions" }).clear();
  await press("Show");
  await eventually(() => page.locator(".partition h3").allTextContents(), ["wide:41"]);
  await page.locator(".post + .cell.open", { hasText: "the culprit" }).waitFor();
  await press("Abort it");
  await page.getByRole("status").getByText("stuck").waitFor();
  await eventually(blocked, []);
});

for (const [screen, options] of Object.entries({ desk: {}, phone: PHONE })) {
  test(`no control moves while transactions run and one gets stuck, on a ${screen}`, async (t) => {
    const { run, page } = await busy(t, options);
    await polls(page, 2);
    const before = await places(page);
    await run("s = producer('a-stuck'); send(s, 'wide', 'x', partition=2)");
    do {
      await polls(page, 1);
      assert.deepEqual(await places(page), before);
    } while ((await page.locator("#why .blocked").count()) === 0);
  });
}

test("what is under the pointer stays there, and a button acts on its row alone", async (t) => {
  const { run, attempt, ctl, page } = await busy(t);
  const strip = page.getByRole("article", { name: "wide:0", exact: true }).locator(".strip");
  const point = await middle(strip.locator(".cell").first());
  await page.mouse.move(...point);
  await strip.getByText("still under the pointer").waitFor();
  const drawn = await row(page, "wide:0");
  await polls(page, 2);
  assert.deepEqual(await row(page, "wide:0"), drawn);

  await run("star, other = producer('pay*'), producer('pay-1'); send(other, 'orders', 'x')");
  await page.getByRole("searchbox", { name: "Filter ids" }).fill("pay");
  const rows = page.locator("#transactions .items > li");
  const fence = rows.filter({ hasText: "pay*" }).getByRole("button", { name: "Fence" });
  await eventually(() => rows.count(), 2);
  const aim = await middle(fence);
  await page.mouse.move(...aim);
  // The partitions above would shrink to one row, and a new id sorts before this one.
  await run("quiet(); producer('a-pay'); delete_topic('wide')");
  await eventually(() => page.locator(".partition h3").allTextContents(), ["orders:0"]);
  await eventually(() => rows.count(), 3);
  await page.mouse.dblclick(...aim);
  await page.getByRole("status").getByText("pay*").waitFor();
  assert.equal(await attempt("other.commit_transaction()"), "ok");
  const { transactions } = JSON.parse(ctl("--json", "state"));
  assert.equal(transactions.find((it) => it.transactional_id === "pay*").producer.epoch, 1);
});

test("pausing keeps a record whole, and an earlier moment is explained", async (t) => {
  const { run, page, press } = await live(t, browser, ["--topic", "wide:3"]);
  await run("a = producer('a'); send(a, 'orders', 'y' * 2000); traffic('wide', 3, 1)");
  const cell = page.getByRole("article", { name: "orders:0" }).locator(".cell");
  const value = async () => (await inspected(page)).Value;
  const whole = `${"y".repeat(2000)} 2,000 bytes`;
  await cell.click();
  await eventually(value, whole);
  await press("Pause");
  assert.equal(await value(), whole);
  await press("Close");
  await press("Previous event");
  await page.locator("#why li", { hasText: "orders:0" }).getByText("transaction of a,").waitFor();
  await cell.click();
  await eventually(value, whole);
});

test("a frozen broker is not called live, and its buttons do not wait for ever", async (t) => {
  const { cluster, page, press } = await busy(t);
  await page.locator(".status").getByText("live").waitFor();
  cluster.signal("SIGSTOP");
  try {
    // By script, which cannot be too late for a button that is about to be turned off.
    await page.getByRole("button", { name: "Skip 1 min" }).dispatchEvent("click");
    await page.locator(".status").getByText("not answering").waitFor();
    assert.equal(await page.locator(".status").getByText("live").count(), 0);
    assert.equal(await page.locator(".action:not([aria-disabled=true])").count(), 0);
    await page.getByRole("status").getByText("does not answer").waitFor();
  } finally {
    cluster.signal("SIGCONT");
  }
  await page.locator(".status").getByText("live").waitFor();
  await page.locator("#nodes").getByText(cluster.bootstrap.split(",")[0]).waitFor();
  await press("Hold", page.getByRole("group", { name: "Markers" }));
  await page.getByRole("group", { name: "Markers" }).getByText("held", { exact: true }).waitFor();
});
