import { duration } from "./api.js";
import type { Client } from "./client.js";
import { Delivery, type Member, voidsCursor } from "./delivery.js";
import { type BrockError, clientError, isBrockError, isRetriable } from "./errors.js";
import { randomID } from "./json.js";
import { PollLimit } from "./poll-limit.js";
import type { BrockRecord, Schemas, TopicRecords } from "./records.js";
import { outagePauseMs, sleep } from "./transport.js";

export interface ConsumerOptions {
  topics: string[];
  /** Default: a random name. A fixed one lets a restarted process take its partitions back at once. */
  member?: string;
  /** Where the group starts on partitions with no commit: "earliest" (the default), "latest", a time or "-15m". */
  from?: string;
  /** Which time `from` means: the record's timestamp (the default), or when it was stored. */
  clock?: "record" | "stored";
  /** The most records in one poll. */
  limit?: number;
  /** The most bytes in one poll. */
  maxBytes?: number;
  /** How soon the group notices that this process has died. Default: 30 s. */
  sessionTimeoutMs?: number;
  /** How long one record may take, or one poll of a transform. Heartbeats then stop, so a stuck process loses its partitions. Default: 5 minutes. */
  processingTimeoutMs?: number;
  /** Told of records that retention removed before the group read them. */
  onSkipped?: (range: Schemas["SkippedRange"]) => void;
  /**
   * Told, before the next record, that the consumer has gone back to the group's commits. The default
   * is a warning on the console. A loss that `commit` or the end of the loop throws is not told again.
   */
  onLost?: (loss: Loss) => void;
  /** Ends the loop or the transform, without an error. */
  signal?: AbortSignal;
}

/** The group dropped a member, or moved or reset a partition, before the member had committed. */
export interface Loss {
  /** `member_expired` or `fenced`. */
  cause: BrockError;
  /** How many records the program was given that may come again, here or to another member. */
  uncommitted: number;
}

/**
 * Reads as one member of a group, and delivers each record at least once.
 *
 * A record counts as handled when the loop asks for the next. Handled records are committed every two
 * seconds, with the next poll, and when the loop ends, which also leaves the group. The consumer heartbeats
 * while the program makes progress, gives no record of a partition that it knows to be lost, rejoins if the
 * group has dropped it, and once joined rides out outages of any length. It throws `member_replaced` if
 * another process takes its name.
 */
export class Consumer<T = unknown> implements AsyncIterable<BrockRecord<T>> {
  readonly #client: Client;
  readonly #options: ConsumerOptions;
  readonly #member: Member;
  readonly #limit: PollLimit;
  /** The last poll, or undefined if the next one starts from the committed offsets. */
  #current: Delivery | undefined;
  /** Outlives `#current`, to leave with. */
  #lastCursor: string | undefined;
  #replaced: BrockError | undefined;
  #running = false;

  constructor(client: Client, group: string, options: ConsumerOptions) {
    const { sessionTimeoutMs = 30_000, processingTimeoutMs = 300_000 } = options;
    const path = { group, member: options.member ?? `js-${randomID().slice(0, 12)}` };
    this.#client = client;
    this.#options = options;
    this.#member = { api: client, path, sessionTimeoutMs, processingTimeoutMs };
    this.#limit = new PollLimit(options.limit);
  }

  get member(): string {
    return this.#member.path.member;
  }

  /** The record at which the loop is left, by `break` or an exception, is not committed unless `commit` is called. */
  async *[Symbol.asyncIterator](): AsyncGenerator<BrockRecord<T>, void> {
    for await (const current of this.#deliveries()) {
      // A failed commit in the loop's body drops the poll.
      while (this.#current === current && current.nextStep() === "give" && !this.#options.signal?.aborted) {
        yield current.give() as BrockRecord<T>;
        current.markHandled();
      }
    }
  }

  /**
   * Turns the group's records into other records exactly once, until `signal` aborts or something throws.
   * It stores the output for each poll in one transaction with that poll's commit, and polls fewer records if
   * that is too large or too slow. `convert` may see records again, but only one of its outputs for them is stored.
   */
  async transform(convert: (records: BrockRecord<T>[]) => TopicRecords[] | Promise<TopicRecords[]>): Promise<void> {
    for await (const current of this.#deliveries()) {
      await this.#transact(current, await convert([...current.records] as BrockRecord<T>[]));
    }
  }

  /** Commits every record given so far, the current one included. After `fenced`, reading goes on from the group's commits. */
  async commit(): Promise<void> {
    if (this.#replaced) throw this.#replaced;
    if (!this.#running) throw new Error("the consumer has left its group; call commit inside the loop");
    this.#current?.markHandled();
    return this.#commitHandled();
  }

  /** Yields a poll whenever it has a record that the program may work on, for as long as the membership lasts. */
  async *#deliveries(): AsyncGenerator<Delivery, void> {
    if (this.#running) throw new Error("this consumer is already in a loop; make one consumer for each");
    this.#running = true;
    let failed = false;
    try {
      while (!this.#options.signal?.aborted) {
        if (this.#replaced) throw this.#replaced;
        const current = this.#current;
        const step = current?.nextStep() ?? "poll";
        if (!current || step === "poll") await this.#poll();
        else if (step === "give") yield current;
        else if (step === "checkIn") await this.#checkIn(current);
        else if (step === "rewind") this.#rewind();
        else this.#lose(current, step.lost, current.uncommitted);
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

  async #checkIn(current: Delivery): Promise<void> {
    try {
      await current.checkIn(this.#options.signal);
      current.startCheckIns();
    } catch (error) {
      if (!this.#options.signal?.aborted) await this.#outlast(error);
    }
  }

  async #poll(): Promise<void> {
    const { topics, from, clock, maxBytes, signal } = this.#options;
    const { path, sessionTimeoutMs, processingTimeoutMs } = this.#member;
    const last = this.#current;
    const body = {
      topics,
      from,
      clock,
      limit: this.#limit.current,
      max_bytes: maxBytes,
      ...(last && { cursor: last.cursor, commit: true }),
      // The first poll does not wait, so that there is a cursor to leave with.
      wait: this.#lastCursor && "20s",
      session_timeout: duration(sessionTimeoutMs),
      processing_timeout: duration(processingTimeoutMs),
    };
    last?.stopCheckIns();
    let poll: Schemas["PollResult"];
    try {
      poll = await this.#client.request("post", "/v1/groups/{group}/members/{member}/poll", { path, body, signal });
    } catch (error) {
      if (last && voidsCursor(error)) this.#lose(last, error, last.uncommitted);
      else if (!signal?.aborted) await this.#outlast(error);
      return;
    }
    this.#current = new Delivery(this.#member, poll);
    this.#current.startCheckIns();
    this.#lastCursor = poll.cursor;
    this.#limit.countPoll();
    for (const range of poll.skipped) this.#options.onSkipped?.(range);
  }

  /** Pauses if `error` is part of an outage and a server has answered before. Otherwise it throws `error`. */
  async #outlast(error: unknown): Promise<void> {
    if (!this.#lastCursor || !isRetriable(error)) throw error;
    await sleep(outagePauseMs, this.#options.signal);
  }

  /**
   * Repeats a poll's transaction until it has a definite result, proves too large, or `signal` aborts.
   * That is safe for any length of time, since the server commits a poll only once.
   */
  async #transact(current: Delivery, output: TopicRecords[]): Promise<void> {
    do {
      try {
        await this.#client.transact(output, { commit: { group: this.#member.path.group, cursor: current.cursor } });
        return current.markTransacted();
      } catch (error) {
        if (isBrockError(error, "already_committed")) return this.#rewind();
        if (voidsCursor(error)) return this.#lose(current, error, current.records.length);
        // The status is the last attempt's, even if an earlier one left the outcome unknown.
        if (isBrockError(error) && error.status === 413) return this.#pollLess(current, error);
        await this.#outlast(error);
      }
    } while (!this.#options.signal?.aborted);
  }

  #pollLess(current: Delivery, refusal: BrockError): void {
    const [first, second] = current.records;
    if (first && !second) {
      const place = `${first.topic}/${first.partition}@${first.offset}`;
      const detail = `the output for the one record ${place} is too large: ${refusal.problem.detail}`;
      throw clientError("too_large", detail, { cause: refusal, status: refusal.status });
    }
    this.#limit.shrink(current.records.length / 2);
    current.decline();
  }

  #lose(current: Delivery, cause: BrockError, uncommitted: number): void {
    this.#abandon(current, cause);
    if (this.#replaced) return;
    if (this.#options.onLost) {
      this.#options.onLost({ cause, uncommitted });
      return;
    }
    const { group, member } = this.#member.path;
    const loss = `member ${member} of group ${group} lost its place, and ${uncommitted} records may come again`;
    console.warn(`brock: ${loss}: ${cause.message}`);
  }

  /** Drops a poll whose cursor is void. */
  #abandon(current: Delivery, cause: BrockError): void {
    // A poll that was lost by taking too long would be lost again at the same size.
    const tookMs = performance.now() - current.receivedAtMs;
    this.#limit.fit(current.records.length, tookMs, this.#member.processingTimeoutMs);
    if (cause.code === "member_replaced") this.#replaced = cause;
    this.#rewind();
  }

  /** Makes the next poll start from the committed offsets. */
  #rewind(): void {
    this.#current?.stopCheckIns();
    this.#current = undefined;
  }

  async #commitHandled(): Promise<void> {
    const current = this.#current;
    try {
      await current?.commit();
    } catch (error) {
      if (current && voidsCursor(error)) this.#abandon(current, error);
      throw error;
    }
  }

  async #leave(): Promise<void> {
    const cursor = this.#lastCursor;
    try {
      await this.#commitHandled();
    } finally {
      this.#rewind();
      this.#lastCursor = undefined;
      this.#running = false;
      if (cursor && !this.#replaced) {
        const args = { path: this.#member.path, query: { cursor } };
        await this.#client.request("delete", "/v1/groups/{group}/members/{member}", args);
      }
    }
  }
}
