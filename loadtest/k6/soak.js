// Steady batches and a live reader for as long as RUN_SECONDS says, while retention removes what is 30 s old.
import { check } from "k6";
import { batch, call, createTopic, deleteTopic, each, optionsFor, p99Under, setting } from "./lib/brock.js";
import { followAndTime, produceAtRate } from "./lib/live.js";

const [users, size] = [setting("USERS", 4), setting("BATCH", 50)];
const [rate, seconds] = [setting("RATE", 2000), setting("RUN_SECONDS", 60)];
const requests = Math.ceil((rate * seconds) / users / size);
const total = users * requests * size;

export const options = optionsFor(
  { producers: each("send", users, requests, seconds), consumer: each("receive", 1, 1, seconds) },
  { records_verified: [`count==${total}`], produce_to_consume: p99Under(500) },
);

export const setup = () => createTopic("soak", { partitions: 6, retention_time: "30s" });

export const send = (topic) => produceAtRate(topic, rate / users / size, () => batch(size, size));

export const receive = (topic) => followAndTime(topic, total);

export function teardown(topic) {
  try {
    if (seconds < 60) return;
    const held = call("describe", "GET", `/v1/topics/${topic}`).message_count;
    check(held, { "retention has removed old records": (n) => n < total && n <= rate * 55 });
  } finally {
    deleteTopic(topic);
  }
}
