import assert from "node:assert/strict";
import { test } from "node:test";
import { startBrock, startWithTopic } from "./brock.js";
import { button, card, field, link, sees, showsTexts, useBrowser } from "./browser.js";

const open = useBrowser();

test("a group shows its members and its lag over time, and is reset after a preview", async (t) => {
  const brock = await startBrock(t);
  const page = await open(t, brock, "/#/groups");
  await sees(page, "No consumer groups yet");
  await brock.call("PUT", "topics/orders", { partitions: 2 });
  await brock.produce("orders", 10, (i) => ({ partition: i % 2, value: i }));
  const { cursor } = await brock.call("POST", "groups/billing/members/w1/poll", {
    topics: ["orders"],
    session_timeout: "1h",
  });
  await brock.call("POST", "groups/billing/commits", { cursor });
  const committed = async () => (await brock.call("GET", "groups/billing/commits")).offsets.map(({ offset }) => offset);

  await link(page, "billing").click();
  await sees(card(page, "Members"), "orders: 0, 1");
  await brock.produce("orders", 7, (i) => ({ partition: 0, value: i }));
  await page.getByRole("img", { name: "Lag went from 0 to 7" }).waitFor();

  await button(page, "Preview").click();
  await showsTexts(card(page, "Reset offsets").locator("td:last-child"), ["repeats 5 records", "repeats 5 records"]);
  assert.deepEqual(await committed(), [5, 5]);
  await button(page, "Reset to these offsets").click();
  await sees(page, "Reset 2 partitions");
  assert.deepEqual(await committed(), [0, 0]);

  await field(page, "Move to").selectOption("An offset");
  await field(page, "Offset").fill("9");
  await button(page, "Preview").click();
  await sees(page, "skips 9 records");
  await button(page, "Reset to these offsets").click();
  await sees(page, "Reset 1 partition");
  assert.deepEqual(await committed(), [9, 0]);
});

const join = (brock, group) =>
  brock.call("POST", `groups/${group}/members/w1/poll`, { topics: ["orders"], session_timeout: "1h" });

test("a rewind that also skips says so first, and is applied only once", async (t) => {
  const brock = await startWithTopic(t, { partitions: 16 });
  await brock.produce("orders", 47, (i) => ({ partition: 14, value: i, timestamp: Date.now() - 3_600_000 }));
  await brock.produce("orders", 32, (i) => ({ partition: i % 16, value: i }));
  const offsets = Array.from({ length: 16 }, (_, partition) => ({ topic: "orders", partition, offset: 2 }));
  await brock.call("POST", "groups/billing/reset", { offsets: offsets.with(14, { ...offsets[14], offset: 0 }) });

  const page = await open(t, brock, "/#/groups/billing");
  const reset = card(page, "Reset offsets");
  await field(page, "Move to").selectOption("A time");
  await field(page, "Time (UTC)").fill("-10m");
  await sees(reset, "the time that the producer gave the record");
  await button(page, "Preview").click();
  await button(reset, "Next").click();
  await button(page, "Preview").click();
  await showsTexts(reset.locator("tbody tr").first().locator("td"), [14, 0, 47, "skips 47 records"]);
  await showsTexts(reset.locator(".totals"), [
    "Skips 47 unprocessed records in 1 partition. Repeats 30 records in 15 partitions.",
  ]);

  await button(page, "Reset to these offsets").click();
  await sees(page, "Reset 16 partitions");
  assert.ok(await reset.evaluate((element) => element.contains(document.activeElement)), "the focus left the card");
  await field(page, "Move to").selectOption("The end");
  await field(page, "Move to").selectOption("A time");
  await sees(page, "Reset 16 partitions");
  assert.equal(await button(page, "Reset to these offsets").count(), 0);
});

test("a dialog opens without the error of its last use", async (t) => {
  const brock = await startWithTopic(t);
  await join(brock, "billing");
  const page = await open(t, brock, "/#/groups/billing");
  await button(page, "Delete group…").click();
  await field(page, "Type the group’s name to confirm").fill("billing");
  await button(page, "Delete for good").click();
  await page.getByRole("dialog").getByRole("alert").waitFor();
  await button(page, "Cancel").click();
  await button(page, "Delete group…").click();
  assert.equal(await field(page, "Type the group’s name to confirm").inputValue(), "");
  assert.equal(await page.getByRole("alert").count(), 0);
});

test("the group that lags most comes first, and last seen goes by the server's clock", async (t) => {
  const brock = await startWithTopic(t);
  await brock.produce("orders", 5, (i) => ({ value: i }));
  for (let i = 0; i < 55; i++) await brock.call("POST", `groups/g${i}/reset`, { topic: "orders", to: "latest" });
  await join(brock, "zebra");
  const page = await open(t, brock, "/#/groups");
  await showsTexts(page.locator("td.name").first(), ["zebra"]);
  await page.clock.setSystemTime(Date.now() + 3 * 86_400_000);
  await link(page, "zebra").click();
  assert.match(await card(page, "Members").locator("td.number").textContent(), /^[\d.]+ (s|min) ago$/);
});
