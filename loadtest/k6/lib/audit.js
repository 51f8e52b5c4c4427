// Reads records back, and checks their count and order.
import { check } from "k6";
import { Counter } from "k6/metrics";
import { call, deleteTopic } from "./brock.js";

/** Each script has a threshold on this count, so a run that verifies too few records, or too many, fails. */
export const verified = new Counter("records_verified");

/** A topic-wide reader that starts at the first record. */
export class Reader {
  constructor(topic) {
    this.topic = topic;
    this.position = "from=earliest";
    this.nextOffset = new Map();
    this.nextOfKey = new Map();
    this.partitionOfKey = new Map();
    this.count = 0;
  }

  /** Fetches and checks the next page. */
  next(wait = "0s") {
    const page = call("fetch", "GET", `/v1/topics/${this.topic}/records?${this.position}&wait=${wait}`);
    this.position = `cursor=${page.cursor}`;
    let [dense, ordered, pinned] = [true, true, true];
    for (const { partition, offset, key, value } of page.records) {
      dense &&= offset === (this.nextOffset.get(partition) ?? 0);
      ordered &&= value.n === (this.nextOfKey.get(key) ?? 0);
      pinned &&= partition === (this.partitionOfKey.get(key) ?? partition);
      this.nextOffset.set(partition, offset + 1);
      this.nextOfKey.set(key, value.n + 1);
      this.partitionOfKey.set(key, partition);
    }
    check(page, {
      "offsets are dense": () => dense,
      "each key's records come once, in order": () => ordered,
      "a key stays on its partition": () => pinned,
    });
    this.count += page.records.length;
    verified.add(page.records.length);
    return page;
  }

  toEnd() {
    while (!this.next().caught_up);
  }

  /** Long-polls until `total` records have come, or none has for 10 s. `visit` sees each page's records. */
  follow(total, visit) {
    while (this.count < total) {
      const { records } = this.next("10s");
      if (!check(records, { "records keep coming": (r) => r.length > 0 })) return;
      visit(records);
    }
  }
}

/** A teardown that checks everything in the topic, then deletes it. */
export function auditAndDelete(topic) {
  try {
    new Reader(topic).toEnd();
  } finally {
    deleteTopic(topic);
  }
}
