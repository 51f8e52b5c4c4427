import assert from "node:assert/strict";
import { test } from "node:test";
import { startWithTopic } from "./brock.js";
import { button, field, link, sees, showsTexts, useBrowser, values } from "./browser.js";

const open = useBrowser();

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
  assert.equal(await page.locator(".records :is(img, script, svg, b, a:not(.button))").count(), 0);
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

  await showsTexts(values(page), [json.replace("\\u00e9", "é")]);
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
  await showsTexts(page.locator("pre"), [indented, indented.replace("\\u00e9", "é")]);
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
  await sees(page, "Some records were not shown");
  await brock.produce("orders", 1, () => ({ value: "last" }));
  await showsTexts(values(page).first(), ['"last"']);
  assert.ok((await values(page).count()) <= 100);
  assert.ok(fetched > 0 && fetched < 40_000, `the page fetched ${fetched} of 200,000 records`);
});

test("a paused tail goes on from where it was, or says that it skipped", async (t) => {
  const brock = await startWithTopic(t);
  const page = await open(t, brock, "/#/topics/orders/records?live=1");
  const whilePaused = async (first, count) => {
    await button(page, "Pause").click();
    await button(page, "Resume").waitFor();
    await brock.produce("orders", count, (i) => ({ value: first + i }));
    await button(page, "Resume").click();
    await showsTexts(values(page).first(), [first + count - 1]);
  };
  await whilePaused(0, 40);
  await whilePaused(40, 40);
  assert.equal(await values(page).count(), 80);
  assert.equal(await page.getByText("Some records were not shown").count(), 0);
  await whilePaused(80, 200);
  await whilePaused(280, 1);
  await sees(page, "Some records were not shown");
});

test("a double-click produces one record, and headers may be typed as JSON", async (t) => {
  const brock = await startWithTopic(t);
  const page = await open(t, brock, "/#/topics/orders/produce");
  await field(page, "Value").fill("1");
  await field(page, "Headers").fill('{"source": {"app": "shop"}}');
  await button(page, "Produce").click();
  await sees(page.getByRole("alert"), "The header “source” is not a string");
  await field(page, "Headers").fill('{\n"source": "a: b", "attempt": 2}');
  // The second click comes after the first one's answer.
  await button(page, "Produce").click();
  await sees(page, "at offset 0");
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await field(page, "Value").fill("2");
  await button(page, "Produce").click();
  await sees(page, "at offset 1");
  const { records } = await brock.call("GET", "topics/orders/records");
  const headers = { source: "a: b", attempt: "2" };
  assert.deepEqual(
    records.map((record) => [record.value, record.headers]),
    [1, 2].map((value) => [value, headers]),
  );
});

test("escapes and UTF-8 bytes are readable, and what cannot be seen stays escaped", async (t) => {
  const brock = await startWithTopic(t);
  const base64 = Buffer.from("山田").toString("base64");
  await brock.call("POST", "topics/orders/records", String.raw`{"value":"\u5c71\ud83d\ude00 \\u5c71 \u202e\u0022"}`);
  await brock.call("POST", "topics/orders/records", { value_base64: base64 });
  const page = await open(t, brock, "/#/topics/orders/records");
  await showsTexts(values(page), ["bytes 山田", String.raw`"山😀 \\u5c71 \u202e\""`]);
  await page.locator(".disclose").first().click();
  await showsTexts(page.locator("pre"), [base64, "山田"]);
});
