// `make test-clients` runs this with a server of its own in BROCK_URL.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, GiveUp } from "@brocklog/client";

const client = new Client({ url: process.env.BROCK_URL, token: process.env.BROCK_TOKEN });

async function queueOf(name, values) {
  await client.createTopic(name);
  await client.produce(
    name,
    values.map((value) => ({ value })),
  );
  await client.createQueue(name, { topic: name, lease: "3s", max_attempts: 2, backoff: "10ms" });
}

test("work settles each job by its result, and a slow one holds up no other", { timeout: 60_000 }, async () => {
  await queueOf("jobs", ["slow", "hopeless", "broken", "flaky"]);
  const stop = new AbortController();
  const attempts = [];
  const errors = [];
  const handle = async ({ value, attempt }) => {
    attempts.push(`${value}.${attempt}`);
    if (value === "hopeless") throw new GiveUp("half a pair: \ud800");
    if (value === "broken") throw undefined;
    if (value === "flaky" && attempt === 1) throw new Error("try again");
    if (value !== "slow") return;
    while (attempts.length < 6) await sleep(20);
    await sleep(4000);
    stop.abort();
    await sleep(100);
  };
  await client.work("jobs", handle, { concurrency: 2, signal: stop.signal, onError: (error) => errors.push(error) });

  assert.deepEqual(attempts.sort(), ["broken.1", "broken.2", "flaky.1", "flaky.2", "hopeless.1", "slow.1"]);
  const { waiting, leased, delayed, dead } = await client.getQueue("jobs");
  assert.deepEqual([waiting, leased, delayed, dead, errors.length], [0, 0, 0, 2, 4]);
  assert.deepEqual(await client.redrive("jobs"), { count: 2 });
  await client.deleteQueue("jobs");
  await assert.rejects(client.work("jobs", handle), { code: "queue_not_found" });
});

test("a job learns that its lease is lost", { timeout: 60_000 }, async () => {
  await queueOf("lost", [1]);
  const stop = new AbortController();
  const errors = [];
  const handle = async (job, leaseLost) => {
    await client.nack("lost", [job.receipt], { dead: true });
    while (!leaseLost.aborted) await sleep(20);
    stop.abort();
  };
  await client.work("lost", handle, { signal: stop.signal, onError: (error) => errors.push(error) });
  assert.match(String(errors), /the lease ended/);
});

test("a hook never shows its secret", async () => {
  await client.createTopic("hooked");
  await client.putHook("gh", { topic: "hooked", sender: "github", secret: "s" });
  assert.deepEqual(await client.getHook("gh"), { name: "gh", topic: "hooked", sender: "github" });
  await client.deleteHook("gh");
  await assert.rejects(client.getHook("gh"), { code: "hook_not_found" });
});
