// The calls and settings that the scripts share. Every script works in a topic of its own, and deletes it.
import { check, fail } from "k6";
import exec from "k6/execution";
import http from "k6/http";

const base = (__ENV.BROCK_URL || "http://127.0.0.1:7092").replace(/\/+$/, "");
const authorization = __ENV.BROCK_TOKEN ? { Authorization: `Bearer ${__ENV.BROCK_TOKEN}` } : {};

/** A number from the environment. */
export function setting(name, fallback) {
  const value = Number(__ENV[name] || fallback);
  if (!(value > 0)) throw new Error(`${name} must be a number above 0, not "${__ENV[name]}"`);
  return value;
}

/** A threshold on the 99th percentile, which P99_MS overrides. */
export function p99Under(defaultMs) {
  return [`p(99)<${setting("P99_MS", defaultMs)}`];
}

/** k6 options. One failed check or request fails the run, and so does any of the script's own thresholds. */
export function optionsFor(scenarios, thresholds) {
  return {
    scenarios,
    thresholds: { checks: ["rate==1"], http_req_failed: ["rate==0"], ...thresholds },
    summaryTrendStats: ["med", "p(90)", "p(99)", "max"],
    setupTimeout: "10m",
    teardownTimeout: "10m",
  };
}

/** A scenario in which each of `vus` users calls the exported function `name` exactly `iterations` times. */
export function each(name, vus, iterations, seconds = 0) {
  return { executor: "per-vu-iterations", exec: name, vus, iterations, maxDuration: `${seconds + 600}s` };
}

/** Returns the parsed answer. `name` tags the request in the metrics. Any status but `status` ends the iteration. */
export function call(name, method, path, body, { status = 200, headers = {} } = {}) {
  const answer = http.request(method, base + path, body === undefined ? null : JSON.stringify(body), {
    headers: { "Content-Type": "application/json", ...authorization, ...headers },
    tags: { name },
    responseCallback: http.expectedStatuses(status),
  });
  if (!check(answer, { [`${name} answers ${status}`]: (a) => a.status === status })) {
    fail(`${method} ${path}: ${answer.status} ${answer.body || answer.error}`);
  }
  // Not answer.json(), which shuffles the members of an object.
  return answer.body ? JSON.parse(answer.body) : undefined;
}

export function createTopic(purpose, settings) {
  const topic = `k6-${purpose}-${crypto.randomUUID().slice(0, 8)}`;
  call("create topic", "PUT", `/v1/topics/${topic}`, settings, { status: 201 });
  return topic;
}

export function deleteTopic(topic) {
  call("delete topic", "DELETE", `/v1/topics/${topic}`, undefined, { status: 204 });
}

const sentByKey = new Map();

/** A record of 200 bytes that says which of its key's records it is. A key must belong to one user. */
export function record(key) {
  const value = { n: sentByKey.get(key) || 0, sent: Date.now(), note: "" };
  sentByKey.set(key, value.n + 1);
  value.note = "x".repeat(200 - JSON.stringify(value).length);
  return { key, value };
}

/** `size` records, spread over `keys` keys of this user. */
export function batch(size, keys) {
  return Array.from({ length: size }, (_, i) => record(`user-${exec.vu.idInTest}-${i % keys}`));
}

export function produce(topic, records, headers = {}) {
  const answer = call("produce", "POST", `/v1/topics/${topic}/records`, { records }, { headers });
  check(answer, { "every record gets an offset": (a) => a.records.length === records.length });
  return answer;
}
