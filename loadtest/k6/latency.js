// The time from produce to a waiting consumer, at a fixed rate. k6's clock counts whole milliseconds.
import { batch, createTopic, each, optionsFor, p99Under, setting } from "./lib/brock.js";
import { followAndTime, produceAtRate } from "./lib/live.js";

export { deleteTopic as teardown } from "./lib/brock.js";

const [users, rate, seconds] = [setting("USERS", 5), setting("RATE", 500), setting("RUN_SECONDS", 10)];
const requests = Math.ceil((rate * seconds) / users);

export const options = optionsFor(
  { producers: each("send", users, requests, seconds), consumer: each("receive", 1, 1, seconds) },
  { records_verified: [`count==${users * requests}`], produce_to_consume: p99Under(100) },
);

export const setup = () => createTopic("latency", { partitions: 1 });

export const send = (topic) => produceAtRate(topic, rate / users, () => batch(1, 1));

export const receive = (topic) => followAndTime(topic, users * requests);
