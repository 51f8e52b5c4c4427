import assert from "node:assert/strict";
import { test } from "node:test";
import { adminToken, eventually, startBrock, startWithTokens } from "./brock.js";
import { button, card, field, link, sees, showsTexts, signIn, useBrowser } from "./browser.js";

const open = useBrowser();

test("a token is asked for, checked, kept out of URLs, and dropped when revoked", async (t) => {
  const brock = await startWithTokens(t);
  await brock.call("PUT", "topics/orders");
  await brock.call("PUT", "topics/payroll");
  const { token } = await brock.call("POST", "tokens", {
    name: "reader",
    grants: [{ action: "consume", resource: "orders" }],
  });
  const page = await open(t, brock, "/#/topics");
  const urls = [];
  page.on("request", (request) => urls.push(request.url()));

  await signIn(page, "wrong");
  await sees(page, "The server refused that token");
  await signIn(page, token);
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

test("Back does not undo signing out, even from the browser's cache of pages", async (t) => {
  const brock = await startWithTokens(t);
  await brock.call("PUT", "topics/payroll");
  const page = await open(t, brock, "/#/topics");
  await signIn(page, adminToken);
  await field(page, "Filter topics").fill("pay");
  await page.evaluate(() => Object.assign(window, { firstVisit: true }));
  await link(page, "API").click();
  await link(page.getByRole("navigation", { name: "Sections" }), "Cluster").click();
  await button(page, "Sign out").click();

  // Playwright loses track of a page that comes out of that cache, so this talks to the browser itself.
  const browser = await page.context().newCDPSession(page);
  const evaluate = async (expression) => (await browser.send("Runtime.evaluate", { expression })).result.value;
  await evaluate("history.back()");
  await eventually(async () => assert.equal(await evaluate("location.pathname"), "/docs"));
  await evaluate("history.back()");
  await eventually(async () => assert.equal(await evaluate("location.hash"), "#/topics"));
  assert.equal(await evaluate("window.firstVisit"), true, "the page was not in the cache");
  await eventually(async () => assert.equal(await evaluate("document.querySelector('h1').textContent"), "Sign in"));
  assert.doesNotMatch(await evaluate("document.body.innerText + JSON.stringify(sessionStorage)"), /pay|admin-token/);
});

test("a token is made, shown once, used and revoked", async (t) => {
  const brock = await startWithTokens(t);
  const page = await open(t, brock, "/#/tokens");
  const grant = (number) => page.getByRole("group", { name: `Grant ${number}` });
  await signIn(page, adminToken);
  await sees(page, "No tokens yet");
  await field(page, "Name").fill("shop");
  await field(grant(1), "On").fill("or ders");
  await button(page, "Create token").click();
  await sees(page.getByRole("alert"), "“On” must be a name");
  await field(grant(1), "On").fill("orders*");
  await button(page, "Add a grant").click();
  await field(grant(2), "Action").selectOption("transaction");
  await field(grant(2), "On").fill("billing");
  await button(page, "Create token").dblclick();

  const secret = await card(page, "New token").locator("pre").textContent();
  const status = async () =>
    (await fetch(`${brock.url}/v1/topics`, { headers: { Authorization: `Bearer ${secret}` } })).status;
  assert.equal(await status(), 200);
  await showsTexts(card(page, "All tokens").locator("li"), ["produce orders*", "transaction billing"]);
  await page.reload();
  await button(page, "Revoke shop").click();
  assert.ok(!(await page.evaluate(() => document.body.innerHTML + JSON.stringify(sessionStorage))).includes(secret));
  await field(page, "Type the token’s name to confirm").fill("shop");
  await button(page, "Revoke for good").click();
  await sees(page, "No tokens yet");
  assert.equal(await status(), 401);
});

test("a server that asks for no token says that tokens restrict nothing", async (t) => {
  await sees(await open(t, await startBrock(t), "/#/tokens"), "Tokens restrict nothing");
});

test("a limited token is told why it sees nothing", async (t) => {
  const brock = await startWithTokens(t);
  await brock.call("PUT", "topics/orders");
  await brock.call("POST", "groups/billing/reset", { topic: "orders", to: "earliest" });
  const { token } = await brock.call("POST", "tokens", { name: "monitor", grants: [] });
  const page = await open(t, brock, "/#/groups");
  await signIn(page, token);
  await sees(page, "No groups that this token may see");
  await link(page, "Transactions").click();
  await sees(page, "No transactions that this token may see");
  await link(page, "Queues").click();
  await sees(page, "No queues that this token may see");
  await link(page, "Topics").click();
  await sees(page, "No topics that this token may see");
  await link(page, "Cluster").click();
  await sees(page, "every partition of the topics below");
  await link(page, "Tokens").click();
  await sees(page.getByRole("alert"), "admin");
  assert.equal(await button(page, "Create token").count(), 0);
});
