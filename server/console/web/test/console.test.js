import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, startBrock, startCluster } from "./brock.js";
import { button, card, field, link, sees, showsTexts, useBrowser } from "./browser.js";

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

test("the cluster page shows where replicas are, and a node that goes down", async (t) => {
  const [first, , third] = await startCluster(t);
  await eventually(() => first.call("PUT", "topics/orders", { partitions: 3, replication_factor: 3 }));
  const page = await open(t, first, "/#/cluster");
  await sees(page, "3 of 3");
  await showsTexts(page.locator("td .chip:not(.behind)"), [0, 1, 2, 0, 1, 2, 0, 1, 2]);
  await eventually(async () => assert.equal(await page.locator("td .chip.leader").count(), 3));
  await third.kill();
  await sees(page, "2 of 3");
  await showsTexts(page.locator("td .chip.behind"), [0, 1, 2]);
});

test("a token is asked for, checked, kept out of URLs, and dropped when revoked", async (t) => {
  const brock = await startBrock(t, { BROCK_ADMIN_TOKEN: "an-admin-token-for-the-console-tests" });
  await brock.call("PUT", "topics/orders");
  await brock.call("PUT", "topics/payroll");
  const { token } = await brock.call("POST", "tokens", {
    name: "reader",
    grants: [{ action: "consume", resource: "orders" }],
  });
  const page = await open(t, brock, "/#/topics");
  const urls = [];
  page.on("request", (request) => urls.push(request.url()));
  const signIn = async (text) => {
    await field(page, "Token").fill(text);
    await page.keyboard.press("Enter");
  };

  await signIn("wrong");
  await sees(page, "The server refused that token");
  await signIn(token);
  await showsTexts(page.locator("td.name"), ["orders"]);
  await page.reload();
  await link(page, "orders").click();
  await link(page, "Records").click();
  await button(page, "Live tail").click();
  await sees(card(page, "Live tail"), "No records yet");
  assert.ok(!(await page.content()).includes(token));
  await link(page, "Produce").click();
  await field(page, "Value").fill("1");
  await button(page, "Produce").click();
  await sees(page.getByRole("alert"), "Forbidden");

  await brock.call("DELETE", "tokens/reader");
  await sees(page, "The server refused that token");
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
  assert.deepEqual(
    urls.filter((url) => url.includes(token)),
    [],
  );
});

test("the keyboard alone creates a topic, produces a record and opens it", async (t) => {
  const page = await open(t, await startBrock(t), "/");
  const reach = async (target) => {
    await target.waitFor();
    for (let presses = 0; !(await target.evaluate((element) => element.matches(":focus"))); presses++) {
      assert.ok(presses < 40, `Tab never reaches ${target}`);
      await page.keyboard.press("Tab");
    }
  };
  const enter = async (target, text = "") => {
    await reach(target);
    await page.keyboard.type(`${text}\n`);
  };
  await enter(link(page, "New topic"));
  await enter(field(page, "Name"), "orders");
  await enter(link(page, "Produce"));
  await enter(field(page, "Value"), '{"typed":true}');
  await enter(button(page, "Produce"));
  await enter(link(page, "View the record"));
  await enter(button(page, "Partition 0, offset 0"));
  await sees(page.locator("pre"), '"typed": true');
});

test("every page fits a narrow screen, and follows the dark scheme", async (t) => {
  const brock = await startBrock(t);
  const name = "n".repeat(249);
  await brock.call("PUT", `topics/${name}`, { partitions: 40 });
  await brock.produce(name, 200, (i) => ({ key: "k".repeat(300), value: `${i}`.repeat(300) }));
  await brock.call("POST", `groups/${name}/members/${name}/poll`, { topics: [name] });
  const page = await open(t, brock, "/docs", { viewport: { width: 360, height: 740 }, colorScheme: "dark" });
  const pages = {
    "/docs": "Produce plain data",
    "/#/topics": "All topics",
    "/#/new-topic": "Create topic",
    [`/#/topics/${name}`]: "is hot",
    [`/#/topics/${name}/records`]: "kkkk",
    [`/#/topics/${name}/produce`]: "Produce a record",
    [`/#/topics/${name}/skew`]: "Busiest keys",
    [`/#/topics/${name}/settings`]: "Save changes",
    "/#/groups": "All groups",
    [`/#/groups/${name}`]: "Lag over time",
    "/#/cluster": "nnnn",
  };
  for (const [path, text] of Object.entries(pages)) {
    await page.goto(brock.url + path);
    await sees(page.getByRole("main"), text);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${path} is too wide`);
  }
  const red = () => page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]));
  assert.ok((await red()) < 50);
  await page.emulateMedia({ colorScheme: "light" });
  assert.ok((await red()) > 200);
});

test("the reference reads with scripts off and no token", async (t) => {
  const brock = await startBrock(t, { BROCK_ADMIN_TOKEN: "an-admin-token-for-the-console-tests" });
  const page = await open(t, brock, "/docs", { javaScriptEnabled: false });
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
  await button(page, "Records").click();
  await showsTexts(page.locator("td.name").first(), ["topic-0777"]);
  await field(page, "Filter topics").fill("1009");
  await showsTexts(page.locator("td.name"), ["topic-1009"]);
  await link(page, "Cluster").click();
  await showsTexts(card(page, "Replica placement").locator("td.name"), names.slice(0, 10));
});
