// Takes the steps of clients/scenario/doc.go.
import { once } from "node:events";
import { Client, isBrockError, valueBytes } from "@brocklog/client";

const [total, part] = [1000, 450];
const client = new Client({ url: process.argv.slice(2) });
await client.createTopic("orders", { partitions: 4 });
await client.createTopic("invoices");
await client.getTopic("missing").catch((error) => isBrockError(error) && console.log("missing", error.code));

const producer = client.producer("orders", { batchBytes: 2000 });
for (let seq = 0; seq < total; seq++) await producer.send({ key: `k${seq % 10}`, value: { seq, big: 2n ** 53n + 1n } });
await producer.close();
const bytes = Uint8Array.from({ length: 256 }, (_, i) => i);
await client.produce("invoices", [{ key: bytes, value: bytes }]);
console.log(`bytes ${valueBytes((await client.fetchTopic("invoices")).records[0]).length}`);

let cursor;
for (const most of [part, -1]) {
  const follower = client.follower("orders", { cursor, limit: 100, untilCaughtUp: true });
  let n = 0;
  for await (const { value } of follower) {
    console.log(`follow ${value.seq} ${value.big}`);
    if (++n === most) break;
  }
  cursor = follower.cursor;
}

const options = { topics: ["orders"], limit: 100 };
let n = 0;
for (const member of [0, 1]) {
  const billing = client.consumer("billing", options);
  for await (const { value } of billing) {
    if (member === 0 && n === part) break;
    console.log(`billing ${value.seq}`);
    if (++n === total) {
      await billing.commit();
      break;
    }
  }
}

const seen = new Set();
try {
  for await (const { value } of client.consumer("audit", { ...options, sessionTimeoutMs: 3000 })) {
    if (seen.size === 0) await once(process.stdin, "data");
    console.log(`audit ${value.seq}`);
    if (seen.add(value.seq).size === total) break;
  }
} catch (error) {
  if (!isBrockError(error, "member_expired")) throw error;
}

const stop = new AbortController();
process.stdin.on("end", () => stop.abort()).resume();
await client
  .consumer("invoicing", { ...options, signal: stop.signal })
  .transform((records) => [{ topic: "invoices", records }]);
