// One user tries the main routes: produce, a retry, a conflict, a fetch, a group.
import { check } from "k6";
import { auditAndDelete } from "./lib/audit.js";
import { batch, call, createTopic, each, optionsFor, p99Under, produce } from "./lib/brock.js";

const [rounds, size] = [10, 6];

export const options = optionsFor(
  { smoke: each("round", 1, rounds) },
  { records_verified: [`count==${rounds * size}`], "http_req_duration{name:produce}": p99Under(2000) },
);

export function setup() {
  call("ready", "GET", "/v1/cluster");
  return createTopic("smoke", { partitions: 3 });
}

let cursor;

export function round(topic) {
  const records = batch(size, 3);
  const once = { "Idempotency-Key": crypto.randomUUID() };
  const [first, retry] = [produce(topic, records, once), produce(topic, records, once)];
  const places = (list) => String(list.map((r) => `${r.partition}/${r.offset}`).sort());
  check(retry, { "a retry gets the first offsets": (r) => r.duplicate && places(r.records) === places(first.records) });

  const { partition, offset } = first.records[0];
  const path = `/v1/topics/${topic}/partitions/${partition}/records`;
  const stored = call("fetch one", "GET", `${path}/${offset}`);
  check(stored, { "a record comes back as sent": (r) => JSON.stringify(r.value) === JSON.stringify(records[0].value) });

  const conflict = call("conflict", "POST", `${path}?expected_offset=${offset}`, records[0], { status: 409 });
  check(conflict, { "a stale expected_offset is refused": (p) => p.code === "offset_conflict" });

  const poll = call("poll", "POST", `/v1/groups/${topic}/members/only/poll`, { topics: [topic], cursor });
  cursor = poll.cursor;
  check(poll, { "the group gets just the new records": (p) => places(p.records) === places(first.records) });
  call("commit", "POST", `/v1/groups/${topic}/commits`, { cursor });
}

export function teardown(topic) {
  try {
    call("leave", "DELETE", `/v1/groups/${topic}/members/only`, undefined, { status: 204 });
    call("delete group", "DELETE", `/v1/groups/${topic}`, undefined, { status: 204 });
  } finally {
    auditAndDelete(topic);
  }
}
