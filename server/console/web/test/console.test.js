import assert from "node:assert/strict";
import { test } from "node:test";
import { startBrock, startWithTokens, startWithTopic } from "./brock.js";
import { button, card, field, link, sees, showsTexts, useBrowser, values } from "./browser.js";

const open = useBrowser();

test("a topic is created, changed and deleted", async (t) => {
  const brock = await startBrock(t);
  const page = await open(t, brock, "/");
  await sees(page, "No topics yet");
  await link(page, "New topic").click();
  await field(page, "Name").fill("bad name");
  await button(page, "Create topic").click();
  await sees(page.getByRole("alert"), "not a valid topic name");
  await field(page, "Name").fill("orders");
  await field(page, "Partitions").fill("3");
  await button(page, "Create topic").click();
  await sees(page, "This topic holds no records");

  await link(page, "Settings").click();
  await field(page, "Partitions").fill("6");
  await field(page, "Retention time").fill("720h");
  await brock.call("PATCH", "topics/orders", { dedupe_window: "1h" });
  await button(page, "Save changes").click();
  await sees(page, "Saved");
  const { partitions, retention_time, dedupe_window } = await brock.call("GET", "topics/orders");
  assert.deepEqual([partitions, retention_time, dedupe_window], [6, "30d", "1h"]);

  await button(page, "Delete topic…").click();
  assert.ok(await button(page, "Delete for good").isDisabled());
  await field(page, "Type the topic’s name to confirm").fill("orders");
  await button(page, "Delete for good").click();
  await sees(page, "No topics yet");
  await page.goto(`${brock.url}/#/topics/orders`);
  await sees(page.getByRole("alert"), "orders");
});

test("the hot partition is marked, and the report names its key as text", async (t) => {
  const brock = await startBrock(t);
  const hotKey = "<img src=x onerror=alert(1)>";
  await brock.call("PUT", "topics/orders", { partitions: 6 });
  const { records } = await brock.produce("orders", 1000, (i) => ({ key: i < 600 ? hotKey : `user-${i}`, value: i }));
  const hot = records[0].partition;
  const depths = [0, 1, 2, 3, 4, 5].map(
    (partition) => records.filter((record) => record.partition === partition).length,
  );

  const page = await open(t, brock, "/");
  await sees(page, `partition ${hot} hot`);
  await link(page, "orders").click();
  await showsTexts(card(page, "Partitions").locator(".meter-label"), depths);
  await showsTexts(page.locator("td:has(.badge.hot)"), [`${hot} hot`]);
  const widths = await page.locator(".meter-fill").evaluateAll((bars) => bars.map((bar) => bar.offsetWidth));
  for (const [i, width] of widths.entries()) assert.ok(Math.abs(width / widths[hot] - depths[i] / depths[hot]) < 0.01);

  await link(page, "See why").click();
  await sees(page, "One key dominates");
  await showsTexts(card(page, "Busiest keys").locator("tbody tr").first().locator("td"), [hotKey, hot, "60%"]);
});

test("the reference reads with scripts off and no token", async (t) => {
  const brock = await startWithTokens(t);
  const page = await open(t, brock, "/docs/", { javaScriptEnabled: false });
  await showsTexts(page.locator("main h2").first(), ["First steps"]);
  await sees(page.locator("#produce"), `curl ${brock.url}/v1/topics/orders/records`);
  await link(page.getByRole("navigation", { name: "Contents" }), "Produce records").click();
  await sees(page.locator(":target"), "/v1/topics/{topic}/records");
  await sees(page.locator("#schema-Record"), '"total": 19.90');
});

test("over 1,000 topics are all found, and only a page of them is drawn", async (t) => {
  const brock = await startBrock(t);
  const names = Array.from({ length: 1010 }, (_, i) => `topic-${String(i).padStart(4, "0")}`);
  const pending = names.values();
  const create = async () => {
    for (const name of pending) await brock.call("PUT", `topics/${name}`);
  };
  await Promise.all(Array.from({ length: 16 }, create));
  await brock.produce("topic-0777", 3, (i) => ({ value: i }));

  const page = await open(t, brock, "/");
  await sees(page, "1–50 of 1,010");
  await button(page, "Next").click();
  await showsTexts(page.locator("td.name"), names.slice(50, 100));
  await link(page, "topic-0050").click();
  await sees(page, "This topic holds no records");
  await page.goBack();
  await sees(page, "51–100 of 1,010");
  await button(page, "Records").click();
  await showsTexts(page.locator("td.name").first(), ["topic-0777"]);
  await field(page, "Filter topics").fill("1009");
  await showsTexts(page.locator("td.name"), ["topic-1009"]);
  await page.reload();
  await showsTexts(page.locator("td.name"), ["topic-1009"]);
  await showsTexts(page.locator("th[aria-sort]"), ["Records"]);
  await link(page, "Cluster").click();
  await showsTexts(card(page, "Replica placement").locator("td.name"), names.slice(0, 10));
});

test("a name that is taken is refused, whatever its settings", async (t) => {
  const brock = await startWithTopic(t);
  const page = await open(t, brock, "/#/new-topic");
  await field(page, "Name").fill("orders");
  for (const partitions of ["", "3"]) {
    await field(page, "Partitions").fill(partitions);
    await Promise.all([page.waitForResponse(/topics\/orders$/), button(page, "Create topic").click()]);
    await sees(page.getByRole("alert"), "That name is taken");
  }
});

test("settings show what is stored, and are called saved only while they are", async (t) => {
  const brock = await startWithTopic(t, { retention_time: "36h" });
  const page = await open(t, brock, "/#/topics/orders/settings");
  const retention = field(page, "Retention time");
  const saved = page.getByText("Saved", { exact: true });
  await retention.fill("36h");
  await brock.call("PATCH", "topics/orders", { retention_time: "1h" });
  await button(page, "Save changes").click();
  await saved.waitFor();
  assert.equal((await brock.call("GET", "topics/orders")).retention_time, "36h");

  await retention.fill("2h");
  await saved.waitFor({ state: "detached" });
  await button(page, "Discard changes").click();
  await saved.waitFor();
  await brock.call("PATCH", "topics/orders", { retention_time: "5h" });
  await saved.waitFor({ state: "detached" });
  assert.equal(await retention.inputValue(), "5h");
});

test("errors name a form's labels, and no routes", async (t) => {
  const page = await open(t, await startWithTopic(t), "/#/topics/orders/settings");
  await field(page, "Retention time").fill("soon");
  await button(page, "Save changes").click();
  await sees(page.getByRole("alert"), "“Retention time”");
  await page.evaluate(() => location.assign("#/topics/gone"));
  await showsTexts(page.getByRole("alert").locator("span"), ["There is no topic gone"]);
});

test("what was typed or sought outlasts a change of tab", async (t) => {
  const brock = await startWithTopic(t);
  await brock.produce("orders", 3, (i) => ({ value: i }));
  const page = await open(t, brock, "/#/topics/orders/records?partition=0&offset=2");
  await field(page, "Offset").fill("1");
  await link(page, "Produce").click();
  await field(page, "Value").fill('{"half":');
  await link(page, "Settings").click();
  await field(page, "Dedupe window").fill("3h");

  await link(page, "Records").click();
  await showsTexts(values(page), [2]);
  assert.equal(await field(page, "Offset").inputValue(), "1");
  await page.goBack();
  assert.equal(await field(page, "Dedupe window").inputValue(), "3h");
  await page.goBack();
  assert.equal(await field(page, "Value").inputValue(), '{"half":');
});
