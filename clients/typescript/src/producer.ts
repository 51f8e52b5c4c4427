import type { API } from "./api.js";
import { clientError, isBrockError } from "./errors.js";
import { stringifyJSON } from "./json.js";
import { RecordLimit, textBytes } from "./record-limit.js";
import { acknowledged, type RecordInput, type Schemas, toWire } from "./records.js";

export interface ProducerOptions {
  /**
   * The request size at which `send` waits. Default: 1 MiB; at most 4 MiB. If a proxy or the server
   * refuses a batch as too large, it goes in halves, and later ones are smaller.
   */
  batchBytes?: number;
  /**
   * For a producer that unrelated callers share. A failure is then only that of the records concerned, and
   * later records are sent, also those of the same key. Learn each record's result from `sendAndWait` or
   * a `delivery`; `flush` and `close` reject only if a record with neither has ever failed.
   */
  keepGoing?: boolean;
}

/** Gets a record's place, or the reason that it failed. */
export type Delivery = (error: unknown, place?: Schemas["RecordPlace"]) => void;

interface Queued {
  line: string;
  lineBytes: number;
  delivery: Delivery | undefined;
}

interface Batch {
  records: Queued[];
  sizeBytes: number;
  /** Resolves when the batch stops filling. */
  taken: Promise<unknown>;
}

/**
 * Stores a stream of records in one topic, in the order of their sends.
 *
 * One request is under way at a time, and records sent meanwhile form the next batch. Each batch is
 * retried under one Idempotency-Key. A batch that fails for good stops the producer, so that no record
 * is stored ahead of a lost one, and `send` then rejects with `producer_stopped`. To go on, make a new
 * producer, or set `keepGoing`.
 */
export class Producer {
  readonly #api: API;
  readonly #topic: string;
  readonly #keepGoing: boolean;
  readonly #limit: RecordLimit;
  #batchBytes: number;
  #filling: Batch | undefined;
  /** Resolves, and never rejects, when the newest batch has its result. */
  #tail: Promise<unknown> = Promise.resolve();
  /** Set while sends wait behind a look at the topic's limit. It resolves when the newest has had its turn. */
  #checking: Promise<unknown> | undefined;
  /** What `flush` throws. Unless the producer keeps going, it has stopped. */
  #failure: { error: unknown } | undefined;
  #closed = false;

  constructor(api: API, topic: string, { batchBytes = 2 ** 20, keepGoing = false }: ProducerOptions) {
    this.#api = api;
    this.#topic = topic;
    this.#keepGoing = keepGoing;
    this.#limit = new RecordLimit(api, topic);
    this.#batchBytes = Math.min(batchBytes, 2 ** 22);
  }

  /**
   * Adds a record to a batch, and waits if that fills it: awaiting each send bounds memory.
   * The record is durable once `flush` or `close` has resolved, or `delivery` has its place.
   * A record that has no value or is oversized is refused here, and does not stop the producer.
   * The first record over 8 KiB waits for the topic's `max_record_bytes` to be looked up.
   */
  async send(record: RecordInput, delivery?: Delivery): Promise<void> {
    if (this.#failure && !this.#keepGoing) throw stopped(this.#failure.error);
    if (this.#closed) throw new Error("the producer is closed");
    const wire = toWire(record);
    if ([wire.value != null, wire.value_base64 != null, wire.tombstone].filter(Boolean).length !== 1) {
      throw clientError(
        "invalid_request",
        "a record needs exactly one of value (not null), value_base64 and tombstone",
      );
    }
    const line = stringifyJSON(wire);
    const queued = { line, lineBytes: textBytes(line), delivery };
    const doubtfulBytes = this.#limit.measure(wire, queued.lineBytes);
    const full = doubtfulBytes || this.#checking ? await this.#addInTurn(queued, doubtfulBytes) : this.#add(queued);
    if (full) await full.taken;
  }

  /** Sends a record, and resolves to its place once it is durable. Concurrent callers share batches. */
  sendAndWait(record: RecordInput): Promise<Schemas["RecordPlace"]> {
    return new Promise((resolve, reject) => {
      this.send(record, (error, place) => (place ? resolve(place) : reject(error))).catch(reject);
    });
  }

  /** Resolves once every record sent so far is durable. After `outcome_unknown`, some of the failed ones may be stored. */
  async flush(): Promise<void> {
    if (this.#checking) await this.#checking;
    await this.#tail;
    if (this.#failure) throw this.#failure.error;
  }

  /** Refuses further records, and flushes. */
  close(): Promise<void> {
    this.#closed = true;
    return this.flush();
  }

  /** Adds a record once its size is checked, and behind those that were sent before it. */
  async #addInTurn(queued: Queued, sizeBytes: number): Promise<Batch | undefined> {
    const adding = (this.#checking ?? Promise.resolve())
      .then(() => this.#limit.check(sizeBytes))
      .then(() => this.#add(queued));
    const turn = adding.catch(() => {});
    this.#checking = turn;
    await turn;
    if (this.#checking === turn) this.#checking = undefined;
    return adding;
  }

  /** Returns the batch if the record has filled it. */
  #add(queued: Queued): Batch | undefined {
    this.#filling ??= this.#enqueue();
    const batch = this.#filling;
    batch.records.push(queued);
    batch.sizeBytes += queued.lineBytes;
    if (batch.sizeBytes < this.#batchBytes) return undefined;
    this.#filling = undefined;
    return batch;
  }

  #enqueue(): Batch {
    const batch: Batch = { records: [], sizeBytes: 0, taken: this.#tail };
    this.#tail = this.#tail.then(() => {
      if (this.#filling === batch) this.#filling = undefined;
      return this.#store(batch.records);
    });
    return batch;
  }

  /** Gives each record its result, and tells whether all are stored. */
  async #store(records: Queued[]): Promise<boolean> {
    if (this.#failure && !this.#keepGoing) {
      report(records, this.#failure.error);
      return false;
    }
    try {
      const raw = { type: "application/json", data: `{"records":[${records.map((r) => r.line).join(",")}]}` };
      const answer = await this.#api.request("post", "/v1/topics/{topic}/records", {
        path: { topic: this.#topic },
        raw,
      });
      report(records, undefined, acknowledged(answer, records.length).records);
      return true;
    } catch (error) {
      if (records.length > 1 && this.#worthHalving(error)) return this.#storeHalves(records);
      this.#fail(records, error);
      return false;
    }
  }

  /** A refused request stored nothing, so its halves can go under keys of their own. */
  async #storeHalves(records: Queued[]): Promise<boolean> {
    const middle = Math.floor(records.length / 2);
    const firstStored = await this.#store(records.slice(0, middle));
    const secondStored = await this.#store(records.slice(middle));
    if (!firstStored || !secondStored) return false;
    // No record was at fault, so the request's size was. Later batches stay below it.
    const refusedBytes = records.reduce((sum, r) => sum + r.lineBytes, 0);
    this.#batchBytes = Math.min(this.#batchBytes, refusedBytes / 2);
    return true;
  }

  /** Tells whether `error` refuses a request for its size or, with `keepGoing`, for one of its records. */
  #worthHalving(error: unknown): boolean {
    if (!isBrockError(error)) return false;
    const badRecord =
      error.code === "partition_not_found" ||
      error.code === "schema_violation" ||
      (error.code === "invalid_request" && error.status === 400);
    return error.code === "too_large" || (this.#keepGoing && badRecord);
  }

  #fail(records: Queued[], error: unknown): void {
    if (isBrockError(error, "too_large")) this.#limit.forget();
    const forFlush = !this.#keepGoing || records.some((r) => !r.delivery);
    // An unknown outcome replaces a plain refusal, which would say that no failed record is stored.
    if (forFlush && (!this.#failure || isBrockError(error, "outcome_unknown"))) this.#failure = { error };
    report(records, error);
  }
}

/** Each delivery runs on its own, so that one that throws cannot keep the others from their results. */
function report(records: Queued[], error: unknown, places?: Schemas["RecordPlace"][]): void {
  records.forEach(({ delivery }, i) => {
    if (delivery) queueMicrotask(() => delivery(error, places?.[i]));
  });
}

function stopped(cause: unknown): Error {
  const why = "this record was not sent, because the producer stopped at an earlier failure";
  const failure = cause instanceof Error ? cause.message : String(cause);
  return clientError("producer_stopped", `${why}; make a new producer, or set keepGoing. The failure: ${failure}`, {
    cause,
  });
}
