import type { API } from "./api.js";
import { clientError } from "./errors.js";
import { stringifyJSON } from "./json.js";
import { acknowledged, type RecordInput, type Schemas, toWire } from "./records.js";

export interface ProducerOptions {
  /** The request size at which `send` waits. Default: 1 MiB; at most 4 MiB. */
  batchBytes?: number;
}

/** Gets a record's place, or the reason that it failed. */
export type Delivery = (error: unknown, place?: Schemas["RecordPlace"]) => void;

const utf8 = new TextEncoder();

interface Batch {
  lines: string[];
  sizeBytes: number;
  deliveries: (Delivery | undefined)[];
  /** Resolves when the batch stops filling. */
  taken: Promise<void>;
}

/**
 * Stores a stream of records in one topic, in the order of their sends.
 *
 * One request is under way at a time, and records sent meanwhile form the next batch. Each batch is
 * retried under one Idempotency-Key. A batch that fails for good stops the producer, so that no record
 * is stored ahead of a lost one. Make a new producer to go on.
 */
export class Producer {
  readonly #api: API;
  readonly #topic: string;
  readonly #batchBytes: number;
  #filling: Batch | undefined;
  /** Resolves, and never rejects, when the newest batch has its result. */
  #tail: Promise<void> = Promise.resolve();
  #failure: { error: unknown } | undefined;
  #closed = false;

  constructor(api: API, topic: string, { batchBytes = 2 ** 20 }: ProducerOptions) {
    this.#api = api;
    this.#topic = topic;
    this.#batchBytes = Math.min(batchBytes, 2 ** 22);
  }

  /**
   * Adds a record to a batch, and waits only if that fills it: awaiting each send bounds memory.
   * The record is durable once `flush` or `close` has resolved, or `delivery` has its place.
   * A record with no value is refused here, and does not stop the producer.
   */
  async send(record: RecordInput, delivery?: Delivery): Promise<void> {
    if (this.#failure) throw this.#failure.error;
    if (this.#closed) throw new Error("the producer is closed");
    const wire = toWire(record);
    if ([wire.value != null, wire.value_base64 != null, wire.tombstone].filter(Boolean).length !== 1) {
      throw clientError(
        "invalid_request",
        "a record needs exactly one of value (not null), value_base64 and tombstone",
      );
    }
    const line = stringifyJSON(wire);
    this.#filling ??= this.#enqueue();
    const batch = this.#filling;
    batch.lines.push(line);
    batch.deliveries.push(delivery);
    batch.sizeBytes += /[^ -~]/.test(line) ? utf8.encode(line).length : line.length;
    if (batch.sizeBytes >= this.#batchBytes) {
      this.#filling = undefined;
      await batch.taken;
    }
  }

  /** Resolves once every record sent so far is durable. After `outcome_unknown`, some of the failed ones may be stored. */
  async flush(): Promise<void> {
    await this.#tail;
    if (this.#failure) throw this.#failure.error;
  }

  /** Refuses further records, and flushes. */
  close(): Promise<void> {
    this.#closed = true;
    return this.flush();
  }

  #enqueue(): Batch {
    const batch: Batch = { lines: [], sizeBytes: 0, deliveries: [], taken: this.#tail };
    this.#tail = this.#tail.then(() => this.#store(batch));
    return batch;
  }

  async #store(batch: Batch): Promise<void> {
    if (this.#filling === batch) this.#filling = undefined;
    let places: Schemas["RecordPlace"][] | undefined;
    try {
      if (this.#failure) throw this.#failure.error;
      const raw = { type: "application/json", data: `{"records":[${batch.lines.join(",")}]}` };
      const args = { path: { topic: this.#topic }, raw };
      places = acknowledged(
        await this.#api.request("post", "/v1/topics/{topic}/records", args),
        batch.lines.length,
      ).records;
    } catch (error) {
      this.#failure = { error };
    }
    const error = this.#failure?.error;
    // Each runs on its own, so that one that throws cannot keep the others from their results.
    batch.deliveries.forEach((delivery, i) => {
      if (delivery) queueMicrotask(() => delivery(error, places?.[i]));
    });
  }
}
