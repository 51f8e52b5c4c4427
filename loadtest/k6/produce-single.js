// Many producers, one record a request.
import { batch, createTopic, each, optionsFor, p99Under, produce, setting } from "./lib/brock.js";

export { auditAndDelete as teardown } from "./lib/audit.js";

const [users, requests] = [setting("USERS", 64), setting("REQUESTS", 500)];

export const options = optionsFor(
  { producers: each("send", users, requests) },
  { records_verified: [`count==${users * requests}`], "http_req_duration{name:produce}": p99Under(250) },
);

export const setup = () => createTopic("single", { partitions: 6 });

export const send = (topic) => produce(topic, batch(1, 1));
