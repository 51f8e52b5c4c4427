import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { adminToken, failJobs, markup, startBrock, startWithTokens, startWithTopic } from "./brock.js";
import { button, card, field, link, sees, showsTexts, signIn, stat, useBrowser } from "./browser.js";

const open = useBrowser();

test("a queue shows its counts and its own dead letters, and is paused and redriven", async (t) => {
  const brock = await startWithTopic(t);
  const page = await open(t, brock, "/#/queues");
  await sees(page, "No queues yet");
  await brock.produce("orders", 60, (i) => ({ key: markup, value: i }));
  await brock.call("PUT", "queues/archive", '{"topic":"orders","match":{"id":9007199254740993}}');
  for (const name of ["mailer", "other"]) {
    await brock.call("PUT", `queues/${name}`, { topic: "orders", dead_letter_topic: "dead" });
  }
  await failJobs(brock, "mailer", 1, markup);
  await failJobs(brock, "other", 50, "not the mailer's");
  await failJobs(brock, "mailer", 1, "no such address");

  await showsTexts(page.locator("td.name a"), ["other", "mailer", "archive"]);
  await link(page, "mailer").click();
  const letters = card(page, "Dead letters");
  await showsTexts(letters.locator("td"), ["orders/0@1", markup, 1, "no such address"]);
  await link(letters, "Older").click();
  await showsTexts(letters.locator("td"), ["orders/0@0", markup, 1, markup]);
  await showsTexts(stat(page, "Waiting"), [58]);

  await button(page, "Pause").dblclick();
  await sees(page, "It hands out nothing");
  assert.equal((await brock.call("GET", "queues/mailer")).paused, true);
  await button(page, "Redrive 2").click();
  await sees(page, "2 letters went back to the queue");
  await showsTexts(stat(page, "Waiting"), [60]);
  await button(page, "Resume").click();
  await button(page, "Pause").waitFor();
  assert.equal((await brock.call("GET", "queues/mailer")).paused, false);
  await link(letters, "orders/0@0").click();
  await showsTexts(page.locator("h1"), ["dead"]);

  await page.goto(`${brock.url}/#/queues/archive`);
  await sees(card(page, "Settings"), '{"id":9007199254740993}');
  await button(page, "Delete queue…").click();
  await field(page, "Type the queue’s name to confirm").fill("archive");
  await button(page, "Delete for good").click();
  await showsTexts(page.locator("td.name a"), ["other", "mailer"]);
});

test("a push that fails comes first, with its last error", async (t) => {
  const endpoint = createServer((_, response) => response.writeHead(503).end()).listen(0, "127.0.0.1");
  await once(endpoint, "listening");
  t.after(() => endpoint.close().closeAllConnections());
  const url = `http://127.0.0.1:${endpoint.address().port}/orders`;
  const brock = await startBrock(t, {}, ["--push-allow", "127.0.0.1"]);
  await brock.call("PUT", "topics/orders");
  await brock.produce("orders", 1, () => ({ value: 1 }));
  await brock.call("PUT", "queues/archive", { topic: "orders" });
  await brock.call("PUT", "queues/notify", { topic: "orders", push: { url } });
  const page = await open(t, brock, "/#/queues");
  await showsTexts(page.locator("tbody tr:first-child td:first-child > *"), ["notify", "failing", "push"]);
  await link(page, "notify").click();
  await sees(page.getByRole("alert"), "503");
  await sees(card(page, "Settings"), url);
});

test("a token for one queue sees its counts, and is told what else it lacks", async (t) => {
  const brock = await startWithTokens(t);
  await brock.call("PUT", "topics/orders");
  await brock.produce("orders", 3, (i) => ({ value: i }));
  for (const name of ["mailer", "payroll"]) await brock.call("PUT", `queues/${name}`, { topic: "orders" });
  const grants = [{ action: "queue", resource: "mailer" }];
  const { token } = await brock.call("POST", "tokens", { name: "worker", grants });
  const page = await open(t, brock, "/#/queues");
  await signIn(page, token);
  await showsTexts(page.locator("td.name a"), ["mailer"]);
  await link(page, "mailer").click();
  await showsTexts(stat(page, "Waiting"), [3]);
  await sees(card(page, "Dead letters").getByRole("alert"), "consume");
  await button(page, "Pause").click();
  await sees(page.getByRole("alert"), "manage");
  await link(page, "Hooks").click();
  await sees(page.getByRole("alert"), "admin");
  assert.equal(await button(page, "Create hook").count(), 0);
});

test("a hook is made, takes a signed event, and is replaced and deleted", async (t) => {
  const brock = await startWithTokens(t);
  const secret = "what-the-sender-signs-with";
  const page = await open(t, brock, "/#/hooks");
  await signIn(page, adminToken);
  await sees(page, "No hooks yet");
  const fill = async (settings) => {
    for (const [label, text] of Object.entries(settings)) await field(page, label).fill(text);
  };
  await fill({ Name: "github", Topic: "events", Secret: secret, "Key field": markup });
  await button(page, "Create hook").click();
  await sees(page.getByRole("alert"), "events");
  await page.reload();
  assert.equal(await field(page, "Topic").inputValue(), "events");
  assert.ok(!(await page.evaluate(() => JSON.stringify(sessionStorage))).includes(secret));
  await brock.call("PUT", "topics/events");
  await fill({ Secret: secret });
  await button(page, "Create hook").click();
  await sees(card(page, "All hooks"), markup);

  const url = await card(page, "New hook").locator("code").textContent();
  const headers = {
    "Content-Type": "application/json",
    "X-Hub-Signature-256": `sha256=${createHmac("sha256", secret).update("{}").digest("hex")}`,
  };
  const deliver = async () => (await fetch(url, { method: "POST", headers, body: "{}" })).status;
  assert.equal(await deliver(), 200);

  await fill({ Name: "github", Topic: "events", Secret: "another" });
  await button(page, "Replace hook").click();
  await sees(card(page, "All hooks"), "old secret until");
  await button(page, "Delete github").click();
  await field(page, "Type the hook’s name to confirm").fill("github");
  await button(page, "Delete for good").click();
  await sees(page, "No hooks yet");
  assert.notEqual(await deliver(), 200);
});
