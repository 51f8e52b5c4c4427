// One key gets most of the traffic. Its order must hold, and the skew report must name it.
import { check, sleep } from "k6";
import { auditAndDelete } from "./lib/audit.js";
import { batch, call, createTopic, each, optionsFor, p99Under, produce, record, setting } from "./lib/brock.js";

const [users, requests] = [setting("USERS", 4), setting("REQUESTS", 40)];
const [hotSize, coldSize] = [400, 50];

export const options = optionsFor(
  { hot: each("sendHot", 1, requests), cold: each("sendCold", users, requests) },
  {
    records_verified: [`count==${requests * (hotSize + users * coldSize)}`],
    "http_req_duration{name:produce}": p99Under(500),
  },
);

export const setup = () => createTopic("hot", { partitions: 12 });

export function sendHot(topic) {
  produce(topic, Array.from({ length: hotSize }, () => record("hot")));
}

export const sendCold = (topic) => produce(topic, batch(coldSize, coldSize));

export function teardown(topic) {
  try {
    sleep(1); // The report may trail by a second.
    check(call("skew", "GET", `/v1/topics/${topic}/skew`), {
      "the topic is skewed by a hot key": (s) => s.skewed && s.cause === "hot_key",
      "the report names the key and its partition": (s) =>
        s.hot_keys[0]?.key === "hot" && s.hot_keys[0].partition === s.hot_partition,
    });
  } finally {
    auditAndDelete(topic);
  }
}
