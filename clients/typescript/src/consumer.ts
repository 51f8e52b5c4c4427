import { duration } from "./api.js";
import type { Client } from "./client.js";
import { isBrockError, isRetriable } from "./errors.js";
import { randomID } from "./json.js";
import type { BrockRecord, Schemas, TopicRecords } from "./records.js";
import { outagePauseMs, sleep } from "./transport.js";

export interface ConsumerOptions {
  topics: string[];
  /** Default: a random name. A fixed one lets a restarted process take its partitions back at once. */
  member?: string;
  /** Where the group starts on partitions with no commit: "earliest" (the default), "latest", a time or "-15m". */
  from?: string;
  /** The most records in one poll. */
  limit?: number;
  /** The most bytes in one poll. */
  maxBytes?: number;
  /** How soon the group notices that this process has died. Default: 30 s. */
  sessionTimeoutMs?: number;
  /** How long one poll's records may take. Heartbeats then stop, so a stuck process loses its partitions. Default: 5 minutes. */
  processingTimeoutMs?: number;
  /** Told of records that retention removed before the group read them. */
  onSkipped?: (range: Schemas["SkippedRange"]) => void;
  /** Ends the loop or the transform, without an error. */
  signal?: AbortSignal;
}

type Poll = Schemas["PollResult"];

/**
 * Reads as one member of a group, and delivers each record at least once.
 *
 * A record counts as handled when the loop asks for the next. Handled records are committed with the next
 * poll, and when the loop ends, which also leaves the group. The consumer heartbeats while the program
 * works, rejoins if the group has dropped it, and once joined rides out outages of any length. It throws
 * `member_replaced` if another process takes its name.
 */
export class Consumer<T = unknown> implements AsyncIterable<BrockRecord<T>> {
  readonly #client: Client;
  readonly #options: ConsumerOptions;
  readonly #path: { group: string; member: string };
  /** The last answer, or undefined if the next poll starts from the committed offsets. */
  #poll: Poll | undefined;
  /** Of its records, the first `#given` have reached the program and the first `#handled` are done. */
  #given = 0;
  #handled = 0;
  /** Outlives `#poll`, to leave with. */
  #lastCursor: string | undefined;
  #heartbeats: AbortController | undefined;
  #replaced: unknown;
  #running = false;

  constructor(client: Client, group: string, options: ConsumerOptions) {
    this.#client = client;
    this.#options = options;
    this.#path = { group, member: options.member ?? `js-${randomID().slice(0, 12)}` };
  }

  get member(): string {
    return this.#path.member;
  }

  /** The record at which the loop is left, by `break` or an exception, is not committed unless `commit` is called. */
  async *[Symbol.asyncIterator](): AsyncGenerator<BrockRecord<T>, void> {
    for await (const poll of this.#polls()) {
      // A failed commit in the loop's body drops the poll.
      while (this.#poll === poll && this.#handled < poll.records.length && !this.#options.signal?.aborted) {
        this.#given = this.#handled + 1;
        yield poll.records[this.#handled] as BrockRecord<T>;
        this.#handled = this.#given;
      }
    }
  }

  /**
   * Turns the group's records into other records exactly once, until `signal` aborts or something throws.
   * It stores the output for each poll in one transaction with that poll's commit. `convert` may see
   * records again, but only one of its outputs for them is ever stored.
   */
  async transform(convert: (records: BrockRecord<T>[]) => TopicRecords[] | Promise<TopicRecords[]>): Promise<void> {
    for await (const { records, cursor } of this.#polls()) {
      if (records.length === 0) continue;
      const output = await convert([...records] as BrockRecord<T>[]);
      if (await this.#transact(output, cursor)) this.#handled = records.length;
    }
  }

  /**
   * Repeats a poll's transaction until it has a definite result or `signal` aborts, and tells whether it was stored.
   * That is safe for any length of time, since the server commits a poll only once.
   */
  async #transact(output: TopicRecords[], cursor: string): Promise<boolean> {
    const { signal } = this.#options;
    do {
      try {
        await this.#client.transact(output, { commit: { group: this.#path.group, cursor } });
        return true;
      } catch (error) {
        if (this.#lostPlace(error)) return false;
        if (!isRetriable(error)) throw error;
      }
      await sleep(outagePauseMs, signal);
    } while (!signal?.aborted);
    return false;
  }

  /** Commits every record given so far, the current one included. After `fenced`, reading goes on from the group's commits. */
  async commit(): Promise<void> {
    if (this.#replaced) throw this.#replaced;
    if (!this.#running) throw new Error("the consumer has left its group; call commit inside the loop");
    this.#handled = this.#given;
    return this.#commitHandled();
  }

  /** Yields polls for as long as the membership lasts. The caller handles or drops each before it asks for the next. */
  async *#polls(): AsyncGenerator<Poll, void> {
    if (this.#running) throw new Error("this consumer is already in a loop; make one consumer for each");
    this.#running = true;
    const { signal } = this.#options;
    let failed = false;
    try {
      while (!signal?.aborted) {
        if (this.#replaced) throw this.#replaced;
        const poll = await this.#pollOnce();
        if (poll) yield poll;
      }
    } catch (error) {
      failed = true;
      throw error;
    } finally {
      await this.#leave().catch((error) => {
        if (!failed) throw error;
      });
    }
  }

  /** Returns no poll if it is worth calling again. */
  async #pollOnce(): Promise<Poll | undefined> {
    const {
      topics,
      from,
      limit,
      maxBytes,
      signal,
      sessionTimeoutMs = 30_000,
      processingTimeoutMs = 300_000,
    } = this.#options;
    const body = {
      topics,
      from,
      limit,
      max_bytes: maxBytes,
      ...(this.#poll && { cursor: this.#poll.cursor, commit: true }),
      // The first poll does not wait, so that there is a cursor to leave with.
      wait: this.#lastCursor && "20s",
      session_timeout: duration(sessionTimeoutMs),
      processing_timeout: duration(processingTimeoutMs),
    };
    this.#heartbeats?.abort();
    let poll: Poll;
    try {
      poll = await this.#client.request("post", "/v1/groups/{group}/members/{member}/poll", {
        path: this.#path,
        body,
        signal,
      });
    } catch (error) {
      if (signal?.aborted || (this.#poll && this.#lostPlace(error))) return undefined;
      if (!this.#lastCursor || !isRetriable(error)) throw error;
      await sleep(outagePauseMs, signal);
      return undefined;
    }
    [this.#poll, this.#given, this.#handled, this.#lastCursor] = [poll, 0, 0, poll.cursor];
    void this.#beat(poll.cursor, sessionTimeoutMs / 3, performance.now() + processingTimeoutMs);
    for (const range of poll.skipped) this.#options.onSkipped?.(range);
    return poll;
  }

  async #beat(cursor: string, intervalMs: number, untilMs: number): Promise<void> {
    this.#heartbeats = new AbortController();
    const { signal } = this.#heartbeats;
    for (;;) {
      await sleep(intervalMs, signal);
      if (signal.aborted || performance.now() > untilMs) return;
      const args = { path: this.#path, body: { cursor }, signal };
      // Whatever a heartbeat could report, the next poll or commit reports too.
      await this.#client.request("post", "/v1/groups/{group}/members/{member}/heartbeat", args).catch(() => {});
    }
  }

  /** Reacts to an error that voids the cursor, and tells whether starting afresh is the cure. */
  #lostPlace(error: unknown): boolean {
    if (!isBrockError(error, "fenced", "member_expired", "already_committed", "member_replaced")) return false;
    this.#rewind();
    if (error.code === "member_replaced") this.#replaced = error;
    return !this.#replaced;
  }

  #rewind(): void {
    this.#heartbeats?.abort();
    [this.#poll, this.#given, this.#handled] = [undefined, 0, 0];
  }

  async #commitHandled(): Promise<void> {
    if (!this.#poll) return;
    const { cursor, records } = this.#poll;
    const offsets = this.#handled < records.length ? offsetsAfter(records.slice(0, this.#handled)) : undefined;
    if (offsets?.length === 0) return;
    try {
      await this.#client.request("post", "/v1/groups/{group}/commits", { path: this.#path, body: { cursor, offsets } });
    } catch (error) {
      this.#lostPlace(error);
      throw error;
    }
  }

  async #leave(): Promise<void> {
    const cursor = this.#lastCursor;
    try {
      await this.#commitHandled();
    } finally {
      this.#rewind();
      [this.#lastCursor, this.#running] = [undefined, false];
      if (cursor && !this.#replaced) {
        await this.#client.request("delete", "/v1/groups/{group}/members/{member}", {
          path: this.#path,
          query: { cursor },
        });
      }
    }
  }
}

function offsetsAfter(records: Schemas["Record"][]): Schemas["CommittedOffset"][] {
  const newest = new Map(records.map((r) => [`${r.topic}/${r.partition}`, r]));
  return Array.from(newest.values(), ({ topic, partition, offset }) => ({ topic, partition, offset: offset + 1 }));
}
