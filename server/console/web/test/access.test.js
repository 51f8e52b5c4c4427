import assert from "node:assert/strict";
import { test } from "node:test";
import { adminToken, failJobs, startBrock, startWithTokens, startWithTopic } from "./brock.js";
import { button, card, field, insecureHost, link, sees, showsTexts, signIn, useBrowser, values } from "./browser.js";

const open = useBrowser();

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
  await brock.call("POST", "tokens", { name, grants: [{ action: "consume", resource: name }] });
  await brock.call("PUT", `queues/${name}`, { topic: name, dead_letter_topic: "d".repeat(249) });
  await failJobs(brock, name, 1, "e".repeat(1000));
  await brock.call("PUT", `hooks/${name}`, { topic: name, sender: "github", secret: "s", key_field: name });
  const page = await open(t, brock, "/docs", { colorScheme: "dark" });
  const pages = {
    "/docs": "Produce plain data",
    "/#/topics": "All topics",
    "/#/new-topic": "Create topic",
    [`/#/topics/${name}`]: "is hot",
    [`/#/topics/${name}/records`]: "kkkk",
    [`/#/topics/${name}/records?key=${"k".repeat(300)}`]: "Stopped: found 50",
    [`/#/topics/${name}/produce`]: "Produce a record",
    [`/#/topics/${name}/skew`]: "Busiest keys",
    [`/#/topics/${name}/settings`]: "Save changes",
    "/#/groups": "All groups",
    [`/#/groups/${name}`]: "Lag over time",
    "/#/queues": "All queues",
    [`/#/queues/${name}`]: "eeee",
    "/#/hooks": "Copy URL",
    "/#/cluster": "nnnn",
    "/#/tokens": "nnnn",
  };
  for (const [path, text] of Object.entries(pages)) {
    await page.goto(brock.url + path);
    await sees(page.getByRole("main"), text);
    for (const width of [390, 360]) {
      await page.setViewportSize({ width, height: 740 });
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${path} is too wide`);
    }
  }
  const red = () => page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]));
  assert.ok((await red()) < 50);
  await page.emulateMedia({ colorScheme: "light" });
  assert.ok((await red()) > 200);
});

test("at 390 px, a record shows its time, key and value, and a partition its owner", async (t) => {
  const brock = await startWithTopic(t);
  const value = { type: "order.created", source: "checkout", order: 1042 };
  await brock.produce("orders", 1, () => ({ key: "customer-00000000001042", value }));
  await brock.call("POST", "groups/billing/members/worker-7/poll", { topics: ["orders"], session_timeout: "1h" });
  const page = await open(t, brock, "/#/topics/orders/records", { viewport: { width: 390, height: 740 } });
  const isWhole = (cell) =>
    cell.clientWidth > 0 && cell.scrollWidth <= cell.clientWidth && cell.scrollHeight <= cell.clientHeight;
  for (const column of [1, 2, 3]) assert.ok(await page.locator(".record td").nth(column).evaluate(isWhole), column);
  await page.goto(`${brock.url}/#/groups/billing`);
  assert.ok(await card(page, "Progress").getByText("worker-7").evaluate(isWhole));
});

test("the focus stays near a control that goes away", async (t) => {
  const brock = await startWithTopic(t);
  await brock.produce("orders", 60, (i) => ({ value: i }));
  const page = await open(t, brock, "/#/topics/orders/records");
  await link(page, "Older").press("Enter");
  await showsTexts(values(page).first(), [9]);
  await showsTexts(page.locator(":focus"), ["Older"]);
  await button(page, "Live tail").press("Enter");
  await button(page, "Pause").waitFor();
  assert.equal(await page.locator("form.seek:focus").count(), 1);
});

test("Copy works over plain HTTP beyond localhost", async (t) => {
  const brock = await startWithTokens(t);
  const url = brock.url.replace("127.0.0.1", insecureHost);
  const page = await open(t, { url }, "/");
  assert.equal(await page.evaluate(() => isSecureContext), false);
  await signIn(page, adminToken);
  const command = await page.locator(".snippet pre").textContent();
  await button(page, "Copy").click();
  await sees(page, "Copied");
  await brock.call("PUT", "topics/orders");
  await page.goto(`${url}/#/topics/orders/produce`);
  await field(page, "Value").press("ControlOrMeta+v");
  assert.equal(await field(page, "Value").inputValue(), command);
});
