import assert from "node:assert/strict";
import { test } from "node:test";
import { markup, startWithKafka } from "./brock.js";
import { button, card, field, link, sees, showsTexts, useBrowser, values } from "./browser.js";

const open = useBrowser();

test("a group of Kafka clients is marked, under any name, and can be reset once they have left", async (t) => {
  const brock = await startWithKafka(t);
  await brock.call("PUT", "topics/orders", { partitions: 2 });
  await brock.produce("orders", 4, (i) => ({ partition: i % 2, value: i }));
  const name = `a/b?c#d ${markup}`;
  const consumer = brock.kcat("-G", name, "-X", "auto.offset.reset=earliest", "orders");
  const page = await open(t, brock, "/#/groups");
  await showsTexts(page.locator("td.name > *"), [name, "Kafka"]);
  await link(page, name).click();
  await showsTexts(page.locator("h1"), [name]);
  await sees(card(page, "Members"), "orders: 0, 1");
  await sees(card(page, "Reset offsets"), "Stop them all");
  assert.equal(await button(page, "Preview").count(), 0);

  consumer.kill("SIGINT");
  await button(page, "Preview").click();
  await button(page, "Reset to these offsets").click();
  await sees(page, "Reset 2 partitions");
});

test("an open transaction is shown and aborted, which frees the records behind it", async (t) => {
  const brock = await startWithKafka(t);
  await brock.call("PUT", "topics/orders");
  await brock.produce("orders", 1, () => ({ value: "before" }));
  const id = `a/b?c#d ${markup}`;
  const timeout = "transaction.timeout.ms=600000";
  const producer = brock.kcat("-P", "-t", "orders", "-X", `transactional.id=${id}`, "-X", timeout);
  // kcat reads its input in blocks, and commits when that ends.
  producer.stdin.write(`${"x".repeat(99)}\n`.repeat(120));
  const page = await open(t, brock, "/#/transactions", { viewport: { width: 390, height: 740 } });
  await showsTexts(page.locator("td.name"), [id, "orders: 0", "none"]);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  await brock.produce("orders", 1, () => ({ value: "after" }));

  await button(page, `Abort ${id}`).click();
  await field(page, "Type the transaction’s name to confirm").fill(id);
  await button(page, "Abort for good").click();
  await sees(page, "No transaction is open");
  await page.goto(`${brock.url}/#/topics/orders/records`);
  await showsTexts(values(page), ['"after"', '"before"']);
});
