// The puppet that clients/scenario/doc.go describes.
import { readSync } from "node:fs";
import { createInterface } from "node:readline";
import { Client } from "@brocklog/client";

const [mode, url, ...args] = process.argv.slice(2);
const say = (...words) => console.log(words.join(" "));
const textOf = (size) => "x".repeat(size - 2);
const lines = mode === "consume-blocking" ? null : createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const hear = async () => (await lines.next()).value;

function member(session, processing) {
  return new Client({ url }).consumer("g", {
    topics: ["in"],
    member: "puppet",
    sessionTimeoutMs: Number(session),
    processingTimeoutMs: Number(processing),
    onLost: ({ uncommitted }) => say("lost", uncommitted),
  });
}

async function consume(...timeouts) {
  for await (const { partition, offset } of member(...timeouts)) {
    say("record", partition, offset);
    if (lines) await hear();
    else readSync(0, Buffer.alloc(1));
  }
}

async function transform(...timeouts) {
  const convert = async (records) => {
    say("batch", records.length);
    const value = textOf(await hear());
    return [{ topic: "out", records: records.map(({ key }) => ({ key, value })) }];
  };
  await member(...timeouts)
    .transform(convert)
    .catch((error) => say("failed", error.code));
}

async function follow(cursor) {
  const follower = new Client({ url }).follower("in", { cursor, limit: 2, onCaughtUp: () => say("caught up") });
  for await (const { partition, offset } of follower) say("record", partition, offset);
}

async function produce(retryFor, keepGoing) {
  const client = new Client({ url, retryForMs: Number(retryFor) });
  const options = { keepGoing: keepGoing === "true" };
  let producer = client.producer("in", options);
  for await (const line of lines) {
    const [verb, key, size] = line.split(" ");
    const report = (error) => (error ? say("failed", key, error.code) : say("stored", key));
    if (verb === "send") {
      await producer
        .send({ key, value: textOf(size) }, report)
        .catch((error) => say("refused", key, error.code, error.retriable));
    } else if (verb === "wait") {
      await producer.sendAndWait({ key, value: textOf(size) }).then(() => report(), report);
    } else if (verb === "flush") {
      await producer.flush().then(
        () => say("flushed"),
        (error) => say("flushed", error.code),
      );
    } else producer = client.producer("in", options);
  }
}

await { consume, "consume-blocking": consume, transform, follow, produce }[mode](...args);
