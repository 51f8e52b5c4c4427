import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, failJobs, startCluster, startWithTopic } from "./brock.js";
import { button, card, link, sees, showsTexts, stat, useBrowser, values } from "./browser.js";

const open = useBrowser();

const findings = (page) => card(page, "What is wrong").locator("strong");
const banners = (page) => page.getByRole("alert").locator("strong");

test("a failover is shown worst first on every page, and they all recover", async (t) => {
  const nodes = await startCluster(t);
  const [first, , third] = nodes;
  await eventually(() => first.call("PUT", "topics/orders", { partitions: 3, replication_factor: 3 }));
  await eventually(() => first.call("PUT", "topics/single", { partitions: 3, replication_factor: 1 }));
  for (const topic of ["orders", "single"]) await first.produce(topic, 3, (i) => ({ partition: i, value: i }));
  await first.call("POST", "groups/billing/reset", { topic: "single", to: "earliest" });
  await first.call("PUT", "queues/mailer", { topic: "orders", dead_letter_topic: "dead" });
  await failJobs(first, "mailer", 1, "no such address");
  await first.call("PUT", "hooks/github", { topic: "orders", sender: "github", secret: "s" });
  const { self: doomed } = await third.call("GET", "cluster");
  const { partition_states } = await first.call("GET", "topics/single");
  const lost = partition_states.find((state) => state.replicas.includes(doomed)).partition;

  const page = await open(t, first, "/#/cluster");
  await sees(page, "Nothing is wrong");
  await showsTexts(page.locator("tr:has-text('orders') .chip:is(.leader, .follower)"), [0, 1, 2, 0, 1, 2, 0, 1, 2]);
  await third.kill();
  await showsTexts(findings(page), ["1 partition offline", `Node ${doomed} is down`, "4 partitions short of a copy"]);
  await showsTexts(card(page, "Replica placement").locator("td.name"), [
    "single 1 offline",
    "orders  3 short of a copy",
    "dead  1 short of a copy",
  ]);
  await showsTexts(page.locator("td .chip.offline"), [lost]);
  await showsTexts(page.locator("td .chip.behind"), [0, 1, 2, 0]);

  const [topics, topic, records, groups, group] = await Promise.all(
    ["topics", "topics/single", "topics/single/records", "groups", "groups/billing"].map((path) =>
      open(t, first, `/#/${path}`),
    ),
  );
  await showsTexts(topics.locator("td.name").first(), ["single  1 offline"]);
  await showsTexts(topic.locator("tbody tr:first-child td:is(:first-child, .bar)"), [lost, "unknown"]);
  await sees(records, `These have no leader: ${lost}.`);
  assert.equal(await values(records).count(), 2);
  await sees(groups, "1 offline, lag unknown");
  await sees(card(group, "Progress").locator("tbody tr").first(), "offline");
  const tour = await open(t, first, "/#/topics/single/records?contains=v");
  await sees(tour, "Done: found 0 in 2 records");
  await sees(tour, `These have no leader: ${lost}.`);
  await link(tour, "Hooks").click();
  await sees(tour, "Copy URL");
  await link(tour, "Transactions").click();
  await sees(tour, "No transaction is open");
  await link(tour, "Queues").click();
  await link(tour, "mailer").click();
  await sees(tour, "no such address");
  await button(tour, "Redrive 1").click();
  await showsTexts(stat(tour, "Waiting"), [3]);

  await third.start();
  await sees(page, "Nothing is wrong");
  await showsTexts(values(records), [2, 1, 0]);
  for (const other of [topics, topic, groups, group]) await showsTexts(other.locator(".badge.bad"), []);

  await Promise.all(nodes.slice(1).map((node) => node.kill()));
  await sees(findings(page).first(), "cannot reach a majority");
  await sees(page, "What is dimmed is as of");
  assert.equal(await banners(page).count(), 1);
});

test("a node that freezes or dies gets one banner, and its old data is dimmed and dated", async (t) => {
  const brock = await startWithTopic(t);
  const page = await open(t, brock, "/#/cluster");
  const state = card(page, "Nodes").locator("td.number");
  await page.locator("td .chip.leader").waitFor();

  brock.signal("SIGSTOP");
  await showsTexts(banners(page), ["Brock is slow to answer"]);
  await showsTexts(state, ["unknown"]);
  await brock.kill();
  await showsTexts(banners(page), ["Brock does not answer"]);
  await sees(page, /What is dimmed is as of \d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC/);
  await eventually(async () =>
    assert.equal(
      await page.locator("main > :has(.chip)").evaluate((element) => getComputedStyle(element).opacity),
      "0.5",
    ),
  );
  await brock.start();
  await showsTexts(state, ["up"]);
  await showsTexts(banners(page), []);
});

test("Records, opened during an outage, fills in afterwards", async (t) => {
  const brock = await startWithTopic(t);
  await brock.produce("orders", 2, (i) => ({ value: i }));
  const page = await open(t, brock, "/#/topics/orders");
  await card(page, "Partitions").waitFor();
  await brock.kill();
  await link(page, "Records").click();
  await sees(page, "Waiting for Brock…");
  await showsTexts(banners(page), ["Brock does not answer"]);
  await brock.start();
  await showsTexts(values(page), [1, 0]);
  await showsTexts(banners(page), []);
});
