// Takes docs/page.png: the live page, with real clients. docs/page.md says how to run it.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { client, launch, open, serve } from "./support.js";

const STORY = [
  "send(producer(), 'orders', 'tea', 'jam', 'oats', 'figs')",
  "reader = member('billing', 'orders')",
  "zombie = producer('billing-1'); send(zombie, 'invoices', 'tea £3')",
  "heir = producer('billing-1'); send(heir, 'invoices', 'tea £3')",
  "stage(heir, reader, 'orders', 1); heir.commit_transaction()",
  "heir.begin_transaction(); send(heir, 'invoices', 'jam £4'); stage(heir, reader, 'orders', 2)",
  "other = producer('refunds'); send(other, 'invoices', 'rye -£2'); other.commit_transaction()",
];

test("take the picture", async (t) => {
  const cluster = await serve(t, "--topic", "orders", "--topic", "invoices");
  const run = client(t, cluster);
  for (const statement of STORY) assert.equal(await run(statement), "ok");
  const browser = await launch();
  const screen = { viewport: { width: 1340, height: 900 }, deviceScaleFactor: 1.5 };
  const page = await open(t, browser, cluster.control, screen);
  t.after(() => browser.close());
  await page.locator(".cell").first().waitFor();
  const path = join(import.meta.dirname, "../../../../docs/page.png");
  await page.screenshot({ path, animations: "disabled" });
});
