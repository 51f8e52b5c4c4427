// Producers at a fixed rate, and a reader that waits at the end of the topic and times each record.
import { sleep } from "k6";
import { Trend } from "k6/metrics";
import { Reader } from "./audit.js";
import { produce } from "./brock.js";

const delivery = new Trend("produce_to_consume", true);

let began;
let calls = 0;

/** Holds this user to `rate` calls a second, and returns the time from which the call's latency counts. */
function pace(rate) {
  began ??= Date.now() + (Math.random() * 1000) / rate;
  const due = began + (calls++ * 1000) / rate;
  if (due <= Date.now()) return Math.floor(due); // A stall counts against every call that it held up.
  sleep((due - Date.now()) / 1000);
  return Date.now();
}

/** Sends the records that `make` returns, at this user's next turn. */
export function produceAtRate(topic, rate, make) {
  const sent = pace(rate);
  const records = make();
  for (const { value } of records) value.sent = sent;
  produce(topic, records, { "Idempotency-Key": crypto.randomUUID() });
}

export function followAndTime(topic, total) {
  new Reader(topic).follow(total, (records) => {
    const now = Date.now();
    for (const { value } of records) delivery.add(now - value.sent);
  });
}
