// Producers of keyed batches, each under an Idempotency-Key.
import { batch, createTopic, each, optionsFor, p99Under, produce, setting } from "./lib/brock.js";

export { auditAndDelete as teardown } from "./lib/audit.js";

const [users, requests, size] = [setting("USERS", 16), setting("REQUESTS", 100), setting("BATCH", 100)];

export const options = optionsFor(
  { producers: each("send", users, requests) },
  { records_verified: [`count==${users * requests * size}`], "http_req_duration{name:produce}": p99Under(500) },
);

export const setup = () => createTopic("batch", { partitions: 12 });

export const send = (topic) => produce(topic, batch(size, 25), { "Idempotency-Key": crypto.randomUUID() });
