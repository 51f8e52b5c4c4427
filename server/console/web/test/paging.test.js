import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";
import { eventually, startBrock, startWithTopic } from "./brock.js";
import { button, field, link, sees, showsTexts, useBrowser, values } from "./browser.js";

const open = useBrowser();

const run = (from, to) => Array.from({ length: Math.abs(to - from) + 1 }, (_, i) => from + i * Math.sign(to - from));

test("records are found by offset and by time, and paged both ways", async (t) => {
  const brock = await startWithTopic(t, { partitions: 2 });
  const start = Date.parse("2026-03-04T10:00:00Z");
  await brock.produce("orders", 130, (i) => ({ partition: i < 120 ? 0 : 1, value: i, timestamp: start + i * 60_000 }));
  const page = await open(t, brock, "/#/topics/orders/records");
  const seek = async (choice, label, text) => {
    await field(page, "Start at").selectOption(choice);
    if (label) await field(page, label).fill(text);
    await button(page, "Show").click();
  };
  await showsTexts(values(page), run(129, 80));

  await seek("Oldest");
  await showsTexts(values(page), run(0, 49));
  await link(page, "Newer").click();
  await showsTexts(values(page), run(50, 99));
  await link(page, "Older").click();
  await showsTexts(values(page), run(0, 49));

  await seek("An offset", "Offset", "60");
  await showsTexts(values(page), run(60, 109));
  await link(page, "Newer").click();
  await showsTexts(values(page), run(110, 119));
  await page.goBack();
  await showsTexts(values(page), run(60, 109));
  await seek("A time", "Time (UTC)", "2026-03-04T12:55:00+01:00");
  await showsTexts(values(page), run(115, 119));
  await link(page, "Older").click();
  await showsTexts(values(page), run(65, 114));

  await brock.call("DELETE", "topics/orders/partitions/0/records?before=30");
  await seek("Newest");
  await showsTexts(values(page), run(119, 70));
  await link(page, "Older").click();
  await showsTexts(values(page), run(69, 30));
  assert.ok(await link(page, "Older").isDisabled());
  await link(page, "Newer").click();
  await showsTexts(values(page), run(119, 70));
  await seek("An offset", "Offset", "3");
  await sees(page.getByRole("alert"), "Offset expired");
});

test("paging back through large records misses none", async (t) => {
  const brock = await startWithTopic(t);
  await brock.produce("orders", 7, (i) => ({ key: `${i}`, value: "x".repeat(200_000) }));
  const page = await open(t, brock, "/#/topics/orders/records");
  const keys = page.locator(".record td:nth-child(3)");
  for (let next = 6; next >= 0; ) {
    await showsTexts(keys.first(), [next]);
    const shown = await keys.count();
    await showsTexts(keys, run(next, next - shown + 1));
    next -= shown;
    if (next >= 0) await link(page, "Older").click();
  }
  await page.locator(".disclose").first().click();
  await button(page, "Show all 200,002 characters").click();
  await showsTexts(page.locator("pre"), [`"${"x".repeat(200_000)}"`]);
});

test("all of 1,000 partitions are merged by time, newest record first, and paged both ways", async (t) => {
  const brock = await startWithTopic(t, { partitions: 1000 });
  const start = Date.parse("2026-03-04T10:00:00Z");
  // The newest record is alone in the last partition, and one partition has a long run.
  const partitionOf = (i) => (i > 110 && i < 180 ? 3 : (i * 5) % 1000);
  await brock.produce("orders", 201, (i) => ({
    partition: i === 200 ? 999 : partitionOf(i),
    value: i,
    timestamp: start + i,
  }));
  const page = await open(t, brock, "/#/topics/orders/records");
  await showsTexts(values(page), run(200, 151));
  assert.ok(await link(page, "Newer").isDisabled());
  await link(page, "Older").click();
  await showsTexts(values(page), run(150, 101));
  await link(page, "Newer").click();
  await showsTexts(values(page), run(200, 151));
});

test("paging steps over what compaction has removed", async (t) => {
  const brock = await startBrock(t, {}, ["--segment-bytes", "1MiB"]);
  await brock.call("PUT", "topics/orders", { compact: true });
  await brock.produce("orders", 70, (i) => ({ key: `kept-${i}`, value: i }));
  // Values that compress would not fill a segment.
  const churn = () => brock.produce("orders", 5000, () => ({ key: "busy", value: randomBytes(100).toString("hex") }));
  for (let batch = 0; batch < 6; batch++) await churn();
  const firstAfterKept = async () =>
    (await brock.call("GET", "topics/orders/partitions/0/records?offset=70&limit=1")).records[0].offset;
  await eventually(async () => assert.ok((await firstAfterKept()) > 5000));

  const page = await open(t, brock, `/#/topics/orders/records?partition=0&before=5000`);
  await showsTexts(values(page), run(69, 20));
  await link(page, "Older").click();
  await showsTexts(values(page), run(19, 0));
  assert.ok(await link(page, "Older").isDisabled());
});
