// Several readers each go through a stored topic from its start.
import { Reader } from "./lib/audit.js";
import { batch, createTopic, each, optionsFor, p99Under, produce, setting } from "./lib/brock.js";

export { deleteTopic as teardown } from "./lib/brock.js";

const [users, requests, size] = [setting("USERS", 4), setting("REQUESTS", 50), setting("BATCH", 1000)];

export const options = optionsFor(
  { readers: each("replay", users, 1) },
  { records_verified: [`count==${users * requests * size}`], "http_req_duration{name:fetch}": p99Under(500) },
);

export function setup() {
  const topic = createTopic("replay", { partitions: 6 });
  for (let i = 0; i < requests; i++) produce(topic, batch(size, 100));
  return topic;
}

export const replay = (topic) => new Reader(topic).toEnd();
