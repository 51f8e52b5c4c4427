// Playwright drives only its own build of Firefox, and Puppeteer the one that users have.
import assert from "node:assert/strict";
import { test } from "node:test";
import puppeteer from "puppeteer-core";
import { adminToken, eventually, failJobs, startWithTokens } from "./brock.js";
import { findBrowser } from "./browser.js";

test("Firefox signs in, makes a topic, a record and a token, and shows every page", async (t) => {
  const brock = await startWithTokens(t);
  const executablePath = findBrowser("FIREFOX", ["firefox-esr", "firefox"]);
  const browser = await puppeteer.launch({ browser: "firefox", executablePath, timeout: 120_000 });
  t.after(() => browser.close());
  const page = await browser.newPage();
  page.setDefaultTimeout(60_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));

  const find = (xpath) => page.locator(`::-p-xpath(${xpath})`);
  const click = (text) => find(`//main//button[.="${text}"]`).click();
  const follow = (text) => find(`//a[.="${text}"]`).click();
  const fill = (label, text) => find(`//label[.="${label}"]/following-sibling::*[1]`).fill(text);
  const sees = (text) =>
    eventually(async () => {
      const shown = await page.evaluate(() => document.querySelector("main").textContent);
      assert.ok(shown.includes(text), `${text} is not in ${shown}`);
    });

  await page.goto(brock.url);
  await fill("Token", adminToken);
  await click("Sign in");
  await follow("New topic");
  await fill("Name", "orders");
  await click("Create topic");
  await follow("Produce");
  await fill("Value", '{"total":19.90}');
  await click("Produce");
  await follow("View the record");
  await click("Live tail");
  await sees("Pause");
  await brock.produce("orders", 1, () => ({ value: "later" }));
  await sees('"later"');
  await sees('{"total":19.90}');

  await fill("Value contains", "19.9");
  await fill("Start at", "oldest");
  await click("Search");
  await sees("Done: found 1 in 2 records");

  await brock.call("PUT", "queues/mailer", { topic: "orders" });
  await failJobs(brock, "mailer", 1, "no such address");
  await brock.call("POST", "groups/billing/reset", { topic: "orders", to: "earliest" });
  const tour = {
    Skew: "Busiest keys",
    Settings: "Save changes",
    Groups: "All groups",
    billing: "Lag over time",
    Queues: "All queues",
    mailer: "no such address",
    Hooks: "No hooks yet",
    Transactions: "No transaction is open",
    Cluster: "Nothing is wrong",
    Tokens: "No tokens yet",
  };
  for (const [name, text] of Object.entries(tour)) {
    await follow(name);
    await sees(text);
  }
  await fill("Name", "shop");
  await fill("On", "orders");
  await click("Create token");
  await click("Copy");
  await sees("Copied");
  await follow("API");
  await sees("First steps");
  assert.deepEqual(faults, []);
});
