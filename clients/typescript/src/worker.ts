import { duration } from "./api.js";
import type { Client } from "./client.js";
import { isRetriable } from "./errors.js";
import type { Schemas } from "./records.js";
import { outagePauseMs, sleep } from "./transport.js";

/** A leased record, with its `receipt` and `attempt`. `T` is what you expect its JSON value to be; nothing checks it. */
export type Job<T = unknown> = Omit<Schemas["QueueRecord"], "value"> & { value?: T };

/** Does one job. `leaseLost` aborts if the record goes to another worker meanwhile. */
export type Handler<T> = (job: Job<T>, leaseLost: AbortSignal) => unknown;

/** Thrown by a handler for what no retry can mend. It makes the record a dead letter at once. */
export class GiveUp extends Error {
  override readonly name = "GiveUp";
}

export interface WorkOptions<T = unknown> {
  /** How many jobs may run at once. The default is 1. */
  concurrency?: number;
  /** How soon a job goes to another worker if this process dies. The default is the queue's lease. */
  leaseMs?: number;
  /** Told of each job that failed, and of each whose result the queue did not take. The default logs a warning. */
  onError?: (error: unknown, job: Job<T>) => void;
  /** Ends the work, once the jobs that run have ended. */
  signal?: AbortSignal;
}

const maxReceiveLimit = 1000;
const maxErrorLength = 1024;
const unitMs: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** Runs `Client.work`. It leases only as many records as it can start, so none waits behind a slow one. */
export class Worker<T> {
  readonly #running = new Set<Promise<void>>();
  #onJobEnd = () => {};
  #leaseMs = 0;

  constructor(
    private readonly client: Client,
    private readonly queue: string,
    private readonly handle: Handler<T>,
    private readonly options: WorkOptions<T>,
  ) {}

  async run(): Promise<void> {
    const { signal, leaseMs } = this.options;
    const concurrency = Math.max(this.options.concurrency ?? 1, 1);
    try {
      const path = { queue: this.queue };
      const described = await this.client.request("get", "/v1/queues/{queue}", { path, signal });
      this.#leaseMs = leaseMs ?? parseMs(described.lease);
      while (!signal?.aborted) {
        const free = concurrency - this.#running.size;
        if (free > 0) await this.#receive(Math.min(free, maxReceiveLimit));
        else await this.#jobEnd();
      }
    } catch (error) {
      if (!signal?.aborted) throw error;
    } finally {
      await Promise.all(this.#running);
    }
  }

  #jobEnd(): Promise<void> {
    return new Promise((resolve) => {
      this.#onJobEnd = resolve;
    });
  }

  async #receive(limit: number): Promise<void> {
    const { signal } = this.options;
    const request = { limit, wait: "20s", lease: duration(this.#leaseMs), signal };
    try {
      const { records } = await this.client.receive<T>(this.queue, request);
      for (const job of records) this.#start(job);
    } catch (error) {
      if (!isRetriable(error)) throw error;
      await sleep(outagePauseMs, signal);
    }
  }

  #start(job: Job<T>): void {
    const running = this.#do(job).finally(() => {
      this.#running.delete(running);
      this.#onJobEnd();
    });
    this.#running.add(running);
  }

  async #do(job: Job<T>): Promise<void> {
    const receipts = [job.receipt];
    const failure = await this.#attempt(job);
    const onError = this.options.onError ?? logFailure;
    try {
      const { stale } = await (failure
        ? this.client.nack(this.queue, receipts, nackFor(failure.error))
        : this.client.ack(this.queue, receipts));
      if (stale.length > 0) throw leaseLostError();
    } catch (error) {
      onError(error, job);
    }
    if (failure) onError(failure.error, job);
  }

  /** Returns what the handler threw, which may be any value. */
  async #attempt(job: Job<T>): Promise<{ error: unknown } | undefined> {
    const ended = new AbortController();
    const leaseLost = new AbortController();
    void this.#keepLease(job, ended.signal, leaseLost);
    try {
      await this.handle(job, leaseLost.signal);
      return undefined;
    } catch (error) {
      return { error };
    } finally {
      ended.abort();
    }
  }

  async #keepLease(job: Job<T>, signal: AbortSignal, leaseLost: AbortController): Promise<void> {
    while (!leaseLost.signal.aborted) {
      await sleep(this.#leaseMs / 3, signal);
      if (signal.aborted) return;
      const request = { lease: duration(this.#leaseMs), signal };
      // The lease may outlast an extension that fails, so the next one is still tried.
      const result = await this.client.extend(this.queue, [job.receipt], request).catch(() => undefined);
      if (result?.stale.length) leaseLost.abort(leaseLostError());
    }
  }
}

function nackFor(error: unknown): { error: string; dead: boolean } {
  // Encoding replaces half of a surrogate pair, which the server would refuse.
  const text = new TextEncoder().encode(String(error).slice(0, maxErrorLength));
  return { error: new TextDecoder().decode(text), dead: error instanceof GiveUp };
}

function leaseLostError(): Error {
  return new Error("the lease ended, and the record has gone to another worker or to the dead letters");
}

function logFailure(error: unknown, job: Job): void {
  console.warn(`brock: attempt ${job.attempt} at ${job.topic}/${job.partition}@${job.offset} failed:`, error);
}

/** Reads a lease as the server writes it. */
function parseMs(lease: string): number {
  const [, count, unit = ""] = /^(\d+)(\w+)$/.exec(lease) ?? [];
  return Number(count) * (unitMs[unit] ?? Number.NaN);
}
