// What a program meets that copies the README. `make test-clients` runs this with a server of its own in BROCK_URL.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, isBrockError } from "@brocklog/client";

const client = new Client({ url: process.env.BROCK_URL, token: process.env.BROCK_TOKEN });
const stored = async (topic, field) => (await client.fetchTopic(topic)).records.map((record) => record[field]);

test("a Date becomes text, and toJSON chooses any other object's form", async () => {
  await client.createTopic("typed");
  await client.produce("typed", [{ value: [new Date("2026-03-04T10:00:00Z"), { toJSON: () => "19.90 EUR" }] }]);
  assert.deepEqual(await stored("typed", "value"), [["2026-03-04T10:00:00.000Z", "19.90 EUR"]]);
});

test("send measures a record as the server does, and none overtakes one that looks up the limit", async () => {
  await client.createTopic("measured", { max_record_bytes: 10_000 });
  const producer = client.producer("measured");
  const records = [
    { key: "a", value: new Uint8Array(9999) },
    { key: "b", value: 1 },
    { key: "c", value: "é".repeat(4999) },
    { key: "é", value: "é".repeat(4998) },
    { key: "d", value: new Uint8Array(9998), headers: { a: "b" } },
    { key: "e", value: 1, headers: Object.fromEntries(Array.from({ length: 129 }, (_, i) => [i, ""])) },
    { key: "f", value: 1 },
  ];
  const sends = Promise.allSettled(records.map((record) => producer.send(record)));
  await producer.close();
  assert.deepEqual(await stored("measured", "key"), ["a", "b", "é", "f"]);
  const refusals = (await sends).flatMap(({ reason }) => reason?.code ?? []);
  assert.deepEqual(refusals, ["too_large", "too_large", "too_large"]);
});

test("a stopped producer's error is its own and the failure's", async () => {
  const producer = client.producer("no-such-topic");
  await assert.rejects(producer.sendAndWait({ value: 1 }), { code: "topic_not_found" });
  const error = await producer.send({ value: 2 }).catch((error) => error);
  assert.deepEqual([error.code, isBrockError(error, "topic_not_found")], ["producer_stopped", true]);
});

test("keepGoing hides no failure from flush", async () => {
  await client.createTopic("going");
  const producer = client.producer("going", { keepGoing: true });
  await Promise.all([0, 0, 7, 0].map((partition, value) => producer.send({ value, partition })));
  await assert.rejects(producer.flush(), { code: "partition_not_found" });
  assert.equal((await producer.sendAndWait({ value: 4 })).offset, 3);
  await assert.rejects(producer.close(), { code: "partition_not_found" });
});

test("a loss is a warning unless onLost is given", async (t) => {
  const warn = t.mock.method(console, "warn", () => {});
  await client.createTopic("warned");
  await client.produce("warned", [{ value: 1 }]);
  const path = { group: "warned", member: "w1" };
  for await (const _ of client.consumer(path.group, { topics: ["warned"], member: path.member })) {
    if (warn.mock.callCount() > 0) break;
    await client.request("delete", "/v1/groups/{group}/members/{member}", { path });
  }
  assert.match(warn.mock.calls[0].arguments[0], /w1 of group warned lost its place, and 1 records may come again/);
});
