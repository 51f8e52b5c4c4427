import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, startBrock } from "./brock.js";
import { button, field, link, sees, showsTexts, useBrowser } from "./browser.js";

const open = useBrowser();

const values = (page) => page.locator(".record td:last-child");
const run = (from, to) => Array.from({ length: Math.abs(to - from) + 1 }, (_, i) => from + i * Math.sign(to - from));

async function startWithTopic(t, settings) {
  const brock = await startBrock(t);
  await brock.call("PUT", "topics/orders", settings);
  return brock;
}

test("HTML and script in a key, value and header stay text", async (t) => {
  const brock = await startWithTopic(t, { partitions: 3 });
  const key = "<img src=x onerror=alert(1)>";
  const value = "</pre></td><script>alert(2)</script>";
  const header = "<b>name</b>: <svg onload=alert(3)><a href='javascript:alert(4)'>&amp;</a>";
  const page = await open(t, brock, "/#/topics/orders/produce");
  await field(page, "Key").fill(key);
  await field(page, "Format").selectOption("text");
  await field(page, "Value").fill(value);
  await field(page, "Headers").fill(header);
  await button(page, "Produce").click();
  await link(page, "View the record").click();
  await page.locator(".disclose").click();

  await showsTexts(page.locator(".record code"), [key, `"${value}"`]);
  await showsTexts(page.locator(".detail dd:not(:first-of-type)"), [key, header, `"${value}"`]);
  assert.equal(await page.locator(".records :is(img, script, svg, b, a)").count(), 0);
});

test("JSON keeps its digits, order and escapes on the way in and out", async (t) => {
  const brock = await startWithTopic(t);
  const json = String.raw`{"id":9007199254740993,"total":19.90,"2":[1e400,-0,{},[]],"1":"\u00e9 \"],{\\"}`;
  const page = await open(t, brock, "/#/topics/orders/produce", { permissions: ["clipboard-read", "clipboard-write"] });
  await field(page, "Value").fill('1,"key":"smuggled"');
  await button(page, "Produce").click();
  await sees(page.getByRole("alert"), "The value is not JSON");
  await field(page, "Value").fill(json);
  await field(page, "Headers").fill("2: b\n1: a");
  await button(page, "Produce").click();
  await link(page, "View the record").click();
  assert.equal(await brock.text("GET", "topics/orders/partitions/0/records/0/value"), json);

  await showsTexts(values(page), [json]);
  await page.locator(".disclose").click();
  await showsTexts(page.locator(".detail dd:has(code.json-name)"), ["2: b", "1: a"]);
  const indented = String.raw`{
  "id": 9007199254740993,
  "total": 19.90,
  "2": [
    1e400,
    -0,
    {},
    []
  ],
  "1": "\u00e9 \"],{\\"
}`;
  await showsTexts(page.locator("pre"), [indented]);
  await button(page, "Copy value").click();
  await sees(page, "Copied");
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), json);
});

test("an open record stays open when the topic's count catches up", async (t) => {
  const brock = await startWithTopic(t);
  const page = await open(t, brock, "/#/topics/orders/produce");
  await field(page, "Value").fill("1");
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  await page.route("**/v1/topics/orders", (route) => released.then(() => route.continue()));
  await button(page, "Produce").click();
  await link(page, "View the record").click();
  await page.locator(".disclose").click();
  const reloaded = page.waitForResponse(/\/records\?/);
  release();
  await reloaded;
  await showsTexts(page.locator(".stats dd").first(), [1]);
  await showsTexts(page.locator("pre"), [1]);
});

test("bytes, empty keys and tombstones are told apart", async (t) => {
  const brock = await startWithTopic(t, { compact: true });
  await brock.call("POST", "topics/orders/records", { key_base64: "/w==", value_base64: "AAH/" });
  await brock.call("POST", "topics/orders/records", { key: "", value: "" });
  const page = await open(t, brock, "/#/topics/orders/produce");
  await field(page, "Key").fill("gone");
  await field(page, "Format").selectOption("tombstone");
  await button(page, "Produce").click();
  await sees(page, "at offset 2");
  await link(page, "Records").click();
  await showsTexts(page.locator(".record td:nth-child(3)"), ["gone", "empty key", "base64 /w=="]);
  await showsTexts(values(page), ["tombstone", '""', "base64 AAH/"]);
});

test("producing again after a lost answer stores the record once", async (t) => {
  const brock = await startWithTopic(t);
  const page = await open(t, brock, "/#/topics/orders/produce");
  await page.route("**/records", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await field(page, "Value").fill("1");
  await button(page, "Produce").click();
  await sees(page, "may or may not have been made");
  await button(page, "Produce").click();
  await sees(page, "at offset 0");
  await button(page, "Produce").click();
  await sees(page, "at offset 1");
});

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
  const seen = new Set();
  for (const total of [50, 100, 130]) {
    await eventually(async () => {
      for (const value of await values(page).allTextContents()) seen.add(value);
      assert.equal(seen.size, total);
    });
    if (total < 130) await link(page, "Newer").click();
  }

  await seek("An offset", "Offset", "60");
  await showsTexts(values(page), run(60, 109));
  await link(page, "Newer").click();
  await showsTexts(values(page), run(110, 119));
  await page.goBack();
  await showsTexts(values(page), run(60, 109));
  await seek("A time", "Time (UTC)", "2026-03-04T12:55:00+01:00");
  await showsTexts(values(page), run(115, 119));

  await brock.call("DELETE", "topics/orders/partitions/0/records?before=30");
  await seek("Newest");
  await showsTexts(values(page), run(119, 70));
  await link(page, "Older").click();
  await showsTexts(values(page), run(69, 30));
  assert.equal(await link(page, "Older").count(), 0);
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

test("the tail follows, pauses, and comes back after a restart", async (t) => {
  const brock = await startWithTopic(t, { partitions: 3 });
  const produce = (value) => brock.produce("orders", 1, () => ({ key: "k", value }));
  const page = await open(t, brock, "/#/topics/orders/records");
  await button(page, "Live tail").click();
  await sees(page, "No records yet");
  await produce(1);
  await produce(2);
  await showsTexts(values(page), [2, 1]);

  await page.locator(".disclose").first().click();
  await button(page, "Resume").waitFor();
  await produce(3);
  await showsTexts(page.locator(".stats dd").first(), [3]);
  await showsTexts(values(page), [2, 1]);
  await button(page, "Resume").click();
  await showsTexts(values(page), [3, 2, 1]);

  await brock.kill();
  await sees(page, "Brock does not answer");
  await brock.start();
  await produce(4);
  await showsTexts(values(page), [4, 3, 2, 1]);
  await showsTexts(page.getByRole("alert"), []);
});

test("the tail of a flooded topic reads a sliver of it, and ends at the newest record", async (t) => {
  const brock = await startWithTopic(t, { partitions: 6 });
  const page = await open(t, brock, "/#/topics/orders/records?live=1");
  await sees(page, "No records yet");
  let fetched = 0;
  page.on("response", async (response) => {
    const { records = [] } = await response.json().catch(() => ({}));
    fetched += records.length;
  });
  for (let batch = 0; batch < 20; batch++)
    await brock.produce("orders", 10_000, (i) => ({ key: `user-${i}`, value: i }));
  await sees(page, "the tail skips to the newest");
  await brock.produce("orders", 1, () => ({ value: "last" }));
  await showsTexts(values(page).first(), ['"last"']);
  assert.ok((await values(page).count()) <= 100);
  assert.ok(fetched > 0 && fetched < 40_000, `the page fetched ${fetched} of 200,000 records`);
});
