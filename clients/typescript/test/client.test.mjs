// `make test-clients` runs this with a server of its own in BROCK_URL.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, keyBytes, parseJSON, stringifyJSON, valueBytes } from "@brocklog/client";

const { BROCK_URL: url, BROCK_TOKEN: token } = process.env;
assert.ok(url, "run this through `make test-clients`");
const client = new Client({ url, token });

async function numbers(topic, n) {
  await client.createTopic(topic, { max_record_bytes: 2000 });
  if (n > 0)
    await client.produce(
      topic,
      Array.from({ length: n }, (_, value) => ({ value })),
    );
}

async function committed(group) {
  const { offsets } = await client.request("get", "/v1/groups/{group}/commits", { path: { group } });
  return offsets[0]?.offset ?? 0;
}

test("only integers that a number cannot hold become bigints", () => {
  const text = String.raw`[9007199254740993,-9007199254740993,9007199254740991,0.12345678901234568,"\\","\" 9007199254740993",{"__proto__":12345678901234567890}]`;
  const parsed = parseJSON(text);
  assert.deepEqual(parsed.slice(0, 3), [2n ** 53n + 1n, -(2n ** 53n) - 1n, 2 ** 53 - 1]);
  assert.equal(stringifyJSON(parsed), text);
  assert.equal(parseJSON("9007199254740993"), 2n ** 53n + 1n);
  assert.throws(() => stringifyJSON({ total: Number.NaN }), /"total" is NaN/);
});

test("records come back as they went in", async () => {
  await client.createTopic("shapes");
  const bytes = Uint8Array.from({ length: 300_000 }, (_, i) => i);
  const timestamp = new Date("2026-03-04T10:00:00.005Z");
  await client.produce("shapes", [{ key: "", value: false, timestamp, headers: { z: "日本" } }, { value: bytes }]);
  const [first, second] = (await client.fetchTopic("shapes")).records;
  assert.deepEqual(
    [first.key, first.value, first.timestamp, first.headers],
    ["", false, timestamp.toISOString(), { z: "日本" }],
  );
  assert.deepEqual([keyBytes(second), valueBytes(second)], [undefined, bytes]);

  await client.ingest("shapes", "text/csv", "id\n007\n", { key_field: "id" });
  const path = { topic: "shapes", partition: 0, offset: 2 };
  const value = await client.download("/v1/topics/{topic}/partitions/{partition}/records/{offset}/value", { path });
  assert.equal(await value.text(), '{"id":"007"}');
  await client.deleteTopic("shapes");
  await assert.rejects(client.getTopic("shapes"), { code: "topic_not_found", status: 404, retriable: false });
  await assert.rejects(client.deleteTopic(".."), { code: "invalid_request", status: 0 });
});

test("a write whose answer is lost is outcome_unknown, and a delete is not repeated", async () => {
  await numbers("lost", 0);
  let requests = 0;
  const lossy = async (...args) => {
    requests++;
    await (await fetch(...args)).text();
    throw new TypeError("lost");
  };
  await assert.rejects(new Client({ url, token, fetch: lossy, retryForMs: 0 }).produce("lost", [{ value: 1 }]), {
    code: "outcome_unknown",
  });
  await assert.rejects(new Client({ url, token, fetch: lossy }).deleteTopic("lost"), { code: "outcome_unknown" });
  assert.equal(requests, 2);
});

test("a producer stores nothing behind a failed batch", async () => {
  await numbers("stops", 0);
  const producer = client.producer("stops", { batchBytes: 1 });
  await assert.rejects(producer.send({ value: null }), { code: "invalid_request" });
  const results = [];
  const note = (error, place) => results.push(error?.code ?? place.offset);
  await Promise.all([1, "x".repeat(5000), 2].map((value) => producer.send({ value }, note)));
  await assert.rejects(producer.close(), { code: "too_large" });
  assert.deepEqual(results, [0, "too_large", "too_large"]);
  assert.equal((await client.getTopic("stops")).message_count, 1);
});

test("a record whose handling throws is not committed", async () => {
  await numbers("throws", 5);
  const consumer = client.consumer("throws", { topics: ["throws"] });
  await assert.rejects(async () => {
    for await (const { value } of consumer) if (value === 3) throw new Error("cannot handle");
  }, /cannot handle/);
  assert.equal(await committed("throws"), 3);
  await assert.rejects(
    consumer.transform((records) => [{ topic: "missing", records }]),
    { code: "topic_not_found" },
  );
  assert.equal(await committed("throws"), 3);
});

test("a replaced consumer stops", async () => {
  await numbers("twins", 5);
  const twin = () => client.consumer("twins", { topics: ["twins"], member: "w1", limit: 1 })[Symbol.asyncIterator]();
  const [old, successor] = [twin(), twin()];
  for (const consumer of [old, successor, successor]) await consumer.next();
  await assert.rejects(old.next(), { code: "member_replaced" });
  assert.equal((await successor.next()).value.offset, 2);
  await successor.return();
});

test("a follower that retention overtook throws, or goes on if it may", async () => {
  await numbers("expires", 10);
  const { cursor } = await client.fetchTopic("expires", { limit: 2 });
  const trim = { path: { topic: "expires", partition: 0 }, query: { before: 8 } };
  await client.request("delete", "/v1/topics/{topic}/partitions/{partition}/records", trim);
  const seen = [];
  const read = async (onExpired) => {
    for await (const { offset } of client.follower("expires", { cursor, onExpired, untilCaughtUp: true }))
      seen.push(offset);
  };
  await assert.rejects(read(), { code: "offset_expired" });
  await read((error) => seen.push(`from ${error.problem.log_start_offset}`));
  assert.deepEqual(seen, ["from 8", 8, 9]);
});

test("what JSON would mangle is refused", async () => {
  for (const value of [new ArrayBuffer(1), { nested: new Uint8Array(1) }, new Blob(["x"])])
    await assert.rejects(client.produce("t", [{ value }]), /is bytes/);
  await assert.rejects(client.produce("t", [{ value: 1, timestamp: new Date("soon") }]), RangeError);
  assert.throws(() => new Client({ url: "http://me:secret@127.0.0.1" }), /cannot hold a password/);
});

test("another server's 200 is no acknowledgement", async () => {
  const other = new Client({ fetch: async () => Response.json({ ok: true }) });
  await assert.rejects(other.produce("t", [{ value: 1 }]), { code: "outcome_unknown" });
  const producer = other.producer("t");
  await producer.send({ value: 1 });
  await assert.rejects(producer.close(), { code: "outcome_unknown" });
});

test("a suspended client does not repeat a write", async (t) => {
  const anHourLater = Date.now() + 3_600_000;
  const suspending = t.mock.fn(async () => {
    t.mock.method(Date, "now", () => anHourLater);
    throw new TypeError("lost");
  });
  await assert.rejects(new Client({ fetch: suspending }).produce("t", [{ value: 1 }]), { code: "outcome_unknown" });
  assert.equal(suspending.mock.callCount(), 1);
});

test("a commit after the loop is refused, not ignored", async () => {
  await numbers("late", 1);
  const consumer = client.consumer("late", { topics: ["late"] });
  for await (const _ of consumer) break;
  await assert.rejects(consumer.commit(), /inside the loop/);
});

test("a replaced transform that lost an answer does not take its name back", async () => {
  await numbers("zombie", 3);
  let lost = false;
  const lossy = async (target, init) => {
    const response = await fetch(target, init);
    if (lost || !target.endsWith("/transactions")) return response;
    lost = true;
    throw new TypeError("lost");
  };
  const options = { topics: ["zombie"], member: "w1", limit: 1 };
  const successor = client.consumer("zombie", options)[Symbol.asyncIterator]();
  const old = new Client({ url, token, fetch: lossy, retryForMs: 0 })
    .consumer("zombie", options)
    .transform(async () => {
      assert.equal(lost, false, "the replaced member got records again");
      await successor.next();
      await successor.next();
      return [];
    });
  await assert.rejects(old, { code: "member_replaced" });
  await successor.return();
});

test("a follower from a relative time soon has a cursor", async () => {
  await numbers("recent", 3);
  const follower = client.follower("recent", { from: "-15m", untilCaughtUp: true });
  const resumable = [];
  for await (const _ of follower) resumable.push(follower.cursor !== undefined);
  assert.deepEqual(resumable, [false, true, true]);
});

test("a key's records are guarded, found and erased", async () => {
  const key = Uint8Array.of(255);
  await client.createTopic("accounts", { index_keys: true, schema: { required: ["n"] } });
  await assert.rejects(client.produce("accounts", [{ key, value: {} }]), { code: "schema_violation" });
  const append = (n, expectedKeyOffset) => client.produce("accounts", [{ key, value: { n } }], { expectedKeyOffset });
  await append(2n ** 53n + 1n, -1);
  await append(2n ** 53n, 0);
  await assert.rejects(append(3, 0), (error) => error.code === "key_conflict" && error.problem.key_offset === 1);
  await client.produce("accounts", [{ key: "other", value: { n: 2n ** 53n } }]);

  const offsets = async (options) => {
    const found = [];
    for await (const { offset } of client.follower("accounts", { until: "latest", limit: 1, ...options }))
      found.push(offset);
    return found;
  };
  assert.deepEqual(await offsets({ key }), [0, 1]);
  assert.deepEqual(await offsets({ match: { n: 2n ** 53n } }), [1, 2]);
  assert.deepEqual(await offsets({ offsets: "0:2", clock: "stored" }), [2]);
  assert.equal((await client.fetchTopic("accounts", { contains: "993" })).records.length, 1);

  let requests = 0;
  const lossy = async (...args) => {
    requests++;
    await (await fetch(...args)).text();
    throw new TypeError("lost");
  };
  await assert.rejects(new Client({ url, token, fetch: lossy }).eraseKey("accounts", key), { code: "outcome_unknown" });
  assert.deepEqual([requests, await offsets({})], [1, [2]]);
});
