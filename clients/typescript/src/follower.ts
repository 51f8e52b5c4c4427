import type { API } from "./api.js";
import { type BrockError, isBrockError, isRetriable } from "./errors.js";
import { type BrockRecord, type Filter, filterQuery, type Schemas } from "./records.js";
import { outagePauseMs, sleep } from "./transport.js";

export interface FollowOptions extends Filter {
  /** "earliest" (the default), "latest", an RFC 3339 time, or a negative duration such as "-15m". */
  from?: string;
  /** A saved `follower.cursor`. It wins over `from`. */
  cursor?: string;
  /** Where to start, as "0:17,1:4". Other partitions start at `from`. */
  offsets?: string;
  /** Where the loop ends, written as `from` is. Give it, and any filter, again with a saved `cursor`. */
  until?: string;
  /** Which time `from` and `until` mean: the record's timestamp (the default), or when it was stored. */
  clock?: "record" | "stored";
  /** The most records in one page. */
  limit?: number;
  /** The most bytes in one page. */
  maxBytes?: number;
  /** End at the end of the topic, instead of waiting for more. */
  untilCaughtUp?: boolean;
  /** If set, records that retention took before they were read are reported here and passed over. Otherwise they throw. */
  onExpired?: (error: BrockError) => void;
  /** Called once every record up to the end of the topic has been handled, and again whenever the follower gets there after falling behind. */
  onCaughtUp?: () => void;
  /** Ends the loop, without an error. */
  signal?: AbortSignal;
}

/**
 * Reads a whole topic, keeping each partition's order. Once a server has answered, it rides out outages
 * of any length. A later loop goes on with the record at which the last was left.
 */
export class Follower<T = unknown> implements AsyncIterable<BrockRecord<T>> {
  readonly #api: API;
  readonly #topic: string;
  readonly #options: FollowOptions;
  #cursor: string | undefined;
  /** The page after the cursor, of whose records the first `#handled` are done. */
  #page: Schemas["TopicPage"] | undefined;
  #handled = 0;
  #reached = false;
  /** The last page handled ended at the end of the topic. */
  #caughtUp = false;

  constructor(api: API, topic: string, options: FollowOptions) {
    this.#api = api;
    this.#topic = topic;
    this.#options = { ...options, untilCaughtUp: options.untilCaughtUp || options.until !== undefined };
    this.#cursor = options.cursor || undefined;
  }

  /** A place to resume from that skips no unhandled record. It moves a page at a time, so part of a page may come again. */
  get cursor(): string | undefined {
    return this.#cursor;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<BrockRecord<T>, void> {
    while (!this.#options.signal?.aborted) {
      this.#page ??= await this.#fetch();
      if (!this.#page) continue;
      const { records, cursor, caught_up } = this.#page;
      if (this.#handled < records.length) {
        yield records[this.#handled] as BrockRecord<T>;
        this.#handled++;
      }
      if (this.#handled < records.length) continue;
      [this.#cursor, this.#page, this.#handled] = [cursor, undefined, 0];
      const wasBehind = !this.#caughtUp;
      this.#caughtUp = caught_up;
      if (wasBehind && caught_up) this.#options.onCaughtUp?.();
      if (caught_up && this.#options.untilCaughtUp) return;
    }
  }

  /** Returns no page if it is worth calling again. */
  async #fetch(): Promise<Schemas["TopicPage"] | undefined> {
    const { from, offsets, until, clock, limit, maxBytes, untilCaughtUp, onExpired, onCaughtUp, signal } =
      this.#options;
    // On a quiet topic, a wait would hold back the news that this is the end.
    const seekingEnd = untilCaughtUp || (onCaughtUp && !this.#caughtUp);
    // "-15m" means another place later on, so it must give way to a cursor as soon as a record is handled.
    const firstLimit = from?.startsWith("-") ? 1 : limit;
    // The first read does not wait: repeating a broken wait at "latest" would skip what came in between.
    const query = this.#cursor
      ? { cursor: this.#cursor, limit, wait: seekingEnd ? undefined : "20s" }
      : { from, offsets, limit: firstLimit };
    const began = performance.now();
    try {
      const page = await this.#api.request("get", "/v1/topics/{topic}/records", {
        path: { topic: this.#topic },
        query: { ...query, ...filterQuery(this.#options), until, clock, max_bytes: maxBytes },
        signal,
      });
      this.#reached = true;
      // A cursor that has reached its until does not wait, and asking again at once would spin.
      const refusedToWait = !seekingEnd && page.cursor === this.#cursor && performance.now() - began < outagePauseMs;
      if (page.records.length === 0 && (page.unavailable?.length || refusedToWait)) await sleep(outagePauseMs, signal);
      return page;
    } catch (error) {
      if (onExpired && isBrockError(error, "offset_expired") && error.problem.cursor) {
        onExpired(error);
        this.#cursor = error.problem.cursor;
      } else if (this.#reached && isRetriable(error)) await sleep(outagePauseMs, signal);
      else if (!signal?.aborted) throw error;
      return undefined;
    }
  }
}
