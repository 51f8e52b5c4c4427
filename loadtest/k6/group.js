// Members join one after another and share a topic, committing every poll. The rebalances must neither skip nor repeat.
import { check, sleep } from "k6";
import exec from "k6/execution";
import { Counter } from "k6/metrics";
import { verified } from "./lib/audit.js";
import { call, createTopic, deleteTopic, each, optionsFor, p99Under, produce, record, setting } from "./lib/brock.js";

const [users, requests, size] = [setting("USERS", 3), setting("REQUESTS", 60), setting("BATCH", 1000)];
const partitions = 6;
const total = requests * size;

// A skip and a repeat could cancel out in the count, but hardly in the sum of the records' serial numbers too.
const serials = new Counter("serial_sum");

export const options = optionsFor(
  { members: each("consume", users, 1) },
  {
    records_verified: [`count==${total}`],
    serial_sum: [`count==${(total * (total - 1)) / 2}`],
    "http_req_duration{name:poll}": p99Under(1000),
  },
);

export function setup() {
  const topic = createTopic("group", { partitions });
  const serial = () => {
    const { value } = record("serial");
    return { partition: value.n % partitions, value };
  };
  for (let i = 0; i < requests; i++) produce(topic, Array.from({ length: size }, serial));
  return topic;
}

function committed(topic) {
  return call("commits", "GET", `/v1/groups/${topic}/commits`).offsets.reduce((sum, c) => sum + c.offset, 0);
}

export function consume(topic) {
  const index = exec.scenario.iterationInTest;
  const member = `/v1/groups/${topic}/members/m${index}`;
  const lastOffset = new Map();
  sleep(index * 0.1);
  for (let cursor; ; ) {
    const request = { topics: [topic], cursor, commit: cursor !== undefined, wait: "200ms" };
    const poll = call("poll", "POST", `${member}/poll`, request);
    cursor = poll.cursor;
    let [ordered, sum] = [true, 0];
    for (const { partition, offset, value } of poll.records) {
      ordered &&= offset > (lastOffset.get(partition) ?? -1) && value.n === offset * partitions + partition;
      lastOffset.set(partition, offset);
      sum += value.n;
    }
    check(poll, { "each partition comes in order": () => ordered });
    verified.add(poll.records.length);
    serials.add(sum);
    if (poll.records.length === 0 && committed(topic) === total) break;
  }
  call("leave", "DELETE", member, undefined, { status: 204 });
}

export function teardown(topic) {
  try {
    check(committed(topic), { "everything is committed": (n) => n === total });
    call("delete group", "DELETE", `/v1/groups/${topic}`, undefined, { status: 204 });
  } finally {
    deleteTopic(topic);
  }
}
