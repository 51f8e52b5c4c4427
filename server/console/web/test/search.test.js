import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, markup, startBrock, startWithTokens, startWithTopic } from "./brock.js";
import { button, card, field, link, sees, showsTexts, signIn, useBrowser, values } from "./browser.js";

const open = useBrowser();

async function search(page, fields) {
  for (const [label, text] of Object.entries(fields)) await field(page, label).fill(text);
  await page.keyboard.press("Enter");
}

test("records are found by key, text, JSON and time, and a search has a URL", async (t) => {
  const brock = await startWithTopic(t, { partitions: 3 });
  const key = `${markup} &key=#?+%`;
  const minute = (i) => `2026-03-04T10:0${i}:00Z`;
  await brock.produce("orders", 200, (i) => ({ key: `user-${i}`, value: { n: i }, timestamp: minute(0) }));
  await brock.produce("orders", 4, (i) => ({ key, value: { n: i, paid: i % 2 === 1 }, timestamp: minute(i + 1) }));
  await brock.text("POST", "topics/orders/records", '{"key_base64":"/w==","value":{"id":9007199254740993}}');
  const order = (i) => `{"n":${i},"paid":${i % 2 === 1}}`;
  const page = await open(t, brock, "/#/topics/orders/records");

  await button(page, /Partition/)
    .first()
    .click();
  await link(page, "Find this key").click();
  await sees(page, "Done: found 1 in");
  assert.equal(await field(page, "Key, in base64").inputValue(), "/w==");
  await search(page, { "Key, in base64": "", "JSON match": '{"id":9007199254740992}' });
  await sees(page, "No record matches");
  await search(page, { "JSON match": "{paid}" });
  await sees(page.getByRole("alert"), "“JSON match”");

  await search(page, { "JSON match": "", Key: key });
  await showsTexts(values(page), [0, 1, 2, 3].map(order));
  await search(page, { "JSON match": '{"paid":true}' });
  await showsTexts(values(page), [1, 3].map(order));
  await page.reload();
  await showsTexts(page.locator(".record td:nth-child(3)"), [key, key]);
  await search(page, { Key: "", "JSON match": "", "Value contains": ":199}" });
  await showsTexts(values(page), ['{"n":199}']);
  await page.goBack();
  await showsTexts(values(page), [1, 3].map(order));

  await field(page, "Start at").selectOption("A time");
  await search(page, { Key: "", "JSON match": "", "Time (UTC)": minute(2), "Until (UTC)": minute(4) });
  await showsTexts(values(page), [1, 2].map(order));
});

test("a search shows its progress, stops, and goes on with no match lost or repeated", async (t) => {
  const brock = await startWithTopic(t);
  await brock.produce("orders", 140, (i) => ({ key: i % 2 ? "odd" : "even", value: i }));
  const odd = (count) => Array.from({ length: count }, (_, i) => 2 * i + 1);
  const page = await open(t, brock, "/#/topics/orders/records");
  // The first read ends early, as on a long topic, and the second never does.
  let reads = 0;
  await page.route(/key=odd/, (route) => {
    reads++;
    if (reads === 1) return route.continue({ url: route.request().url().replace("limit=50", "limit=5") });
    if (reads > 2) return route.continue();
  });
  await search(page, { Key: "odd" });
  await sees(page, /Searching: found 5 in \d+ of up to 140 records/);
  await eventually(() => assert.equal(reads, 2));
  await Promise.all([page.waitForEvent("requestfailed"), button(page, "Stop").click()]);
  await sees(page, "Stopped: found 5");
  await button(page, "Search on").click();
  await sees(page, "Stopped: found 50");
  await button(page, "Search on").click();
  await sees(page, "Done: found 70");
  await showsTexts(values(page), odd(70));
});

test("the live tail shows only what matches, and skips no match among many others", async (t) => {
  const brock = await startWithTopic(t, { partitions: 2 });
  await brock.produce("orders", 1, () => ({ value: { paid: false } }));
  const page = await open(t, brock, "/#/topics/orders/records");
  await field(page, "JSON match").fill('{"paid":true}');
  await button(page, "Live tail").click();
  await sees(page, "No new record has matched yet");
  await brock.produce("orders", 3000, (i) => ({ partition: 1, value: { paid: i % 1000 === 999, i } }));
  await showsTexts(
    values(page),
    [2999, 1999, 999].map((i) => `{"paid":true,"i":${i}}`),
  );
});

test("a key is erased after a confirmation, and only by a token that may", async (t) => {
  const brock = await startWithTokens(t);
  const key = `${markup}&key=other`;
  await brock.call("PUT", "topics/orders");
  await brock.produce("orders", 4, (i) => ({ key: i % 2 ? key : "other", value: i }));
  const tokenFor = async (...actions) => {
    const grants = actions.map((action) => ({ action, resource: "orders" }));
    return (await brock.call("POST", "tokens", { name: actions.join("-"), grants })).token;
  };
  const stored = async () => (await brock.call("GET", "topics/orders/records")).records.map(({ value }) => value);
  const page = await open(t, brock, `/#/topics/orders/records?${new URLSearchParams({ key, contains: "3" })}`);
  const eraseAs = async (token) => {
    await signIn(page, token);
    await showsTexts(values(page), [3]);
    await button(page, "Erase this key…").click();
    await showsTexts(page.getByRole("dialog").locator("h2"), [`Erase the key “${key}”?`]);
    assert.ok(await button(page, "Erase for good").isDisabled());
    await field(page, "Type the topic’s name to confirm").fill("orders");
    await button(page, "Erase for good").click();
  };
  await eraseAs(await tokenFor("consume"));
  await sees(page.getByRole("alert"), "manage");
  assert.deepEqual(await stored(), [0, 1, 2, 3]);
  await button(page, "Cancel").click();
  await button(page, "Sign out").click();
  await eraseAs(await tokenFor("consume", "manage"));
  await sees(card(page, "Matches"), "No record matches");
  assert.deepEqual(await stored(), [0, 2]);
});

test("a topic is made with a key index, and its schema is set, enforced and removed", async (t) => {
  const brock = await startBrock(t);
  const page = await open(t, brock, "/#/new-topic");
  await field(page, "Name").fill("orders");
  await field(page, "Key index").selectOption("true");
  await button(page, "Create topic").click();
  await link(page, "Settings").click();
  assert.equal((await brock.call("GET", "topics/orders")).index_keys, true);
  assert.ok(await field(page, "Key index").isDisabled());

  const save = async (schema) => {
    await field(page, "Schema").fill(schema);
    await button(page, "Save changes").click();
  };
  const produce = async () => {
    await link(page, "Produce").click();
    await field(page, "Key").fill("user-7");
    await field(page, "Value").fill("9007199254740994");
    await button(page, "Produce").click();
  };
  await save("{type}");
  await sees(page.getByRole("alert"), "“Schema” is not JSON");
  await save('{"type":"whole"}');
  await sees(page.getByRole("alert"), '“Schema”: at "/type"');
  await save(`{"title":"${markup}","maximum":9007199254740993}`);
  await sees(page, "Saved");
  await page.reload();
  assert.equal(
    await field(page, "Schema").inputValue(),
    `{\n  "title": "${markup}",\n  "maximum": 9007199254740993\n}`,
  );
  await produce();
  await sees(page.getByRole("alert"), "schema");

  await link(page, "Settings").click();
  await save("");
  await sees(page, "Saved");
  await produce();
  await sees(page, "Stored in partition 0");
});
