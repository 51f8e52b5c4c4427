import { API, type Query } from "./api.js";
import { Consumer, type ConsumerOptions } from "./consumer.js";
import { Follower, type FollowOptions } from "./follower.js";
import { Producer, type ProducerOptions } from "./producer.js";
import {
  acknowledged,
  type Filter,
  filterQuery,
  type RecordInput,
  type Schemas,
  type TopicRecords,
  toWire,
} from "./records.js";
import { type Handler, type Job, Worker, type WorkOptions } from "./worker.js";

export interface WriteOptions {
  /** The default, a random key, covers the client's own retries. Give your own to cover yours too. */
  idempotencyKey?: string;
  signal?: AbortSignal;
}

export interface ProduceOptions extends WriteOptions {
  /**
   * For records of one key, in a topic with `index_keys` or `compact`: store them only if the key's newest record is at
   * this offset, or with -1 if it has none. Otherwise the error is `key_conflict`, and its problem has `key_offset`.
   */
  expectedKeyOffset?: number;
}

type Abortable<T> = T & { signal?: AbortSignal };

/** Talks to one Brock server or cluster. Routes with no method of their own are reached through `request`. */
export class Client extends API {
  /** Creates a topic. It also succeeds if the topic exists with these settings. */
  createTopic(topic: string, settings: Schemas["TopicSettings"] = {}): Promise<Schemas["Topic"]> {
    return this.request("put", "/v1/topics/{topic}", { path: { topic }, body: settings });
  }

  getTopic(topic: string): Promise<Schemas["Topic"]> {
    return this.request("get", "/v1/topics/{topic}", { path: { topic } });
  }

  deleteTopic(topic: string): Promise<void> {
    return this.request("delete", "/v1/topics/{topic}", { path: { topic } });
  }

  /** Stores records in one request, and resolves once they are durable. Retries store no duplicates. */
  async produce(
    topic: string,
    records: RecordInput[],
    options: ProduceOptions = {},
  ): Promise<Schemas["ProduceResult"]> {
    const body = { records: records.map(toWire) };
    const query = { expected_key_offset: options.expectedKeyOffset };
    const args = { path: { topic }, query, body, ...writeArguments(options) };
    return acknowledged(await this.request("post", "/v1/topics/{topic}/records", args), records.length);
  }

  /** Stores plain data, such as a CSV file, of up to 16 MiB. */
  ingest(
    topic: string,
    contentType: string,
    data: string | Blob | Uint8Array,
    { idempotencyKey, signal, ...query }: Query<"post", "/v1/topics/{topic}/ingest"> & WriteOptions = {},
  ): Promise<Schemas["IngestResult"]> {
    const args = {
      path: { topic },
      query,
      raw: { type: contentType, data },
      ...writeArguments({ idempotencyKey, signal }),
    };
    return this.request("post", "/v1/topics/{topic}/ingest", args);
  }

  /** Reads one page from all of a topic's partitions. With a filter, a page may be empty before `caught_up`. */
  async fetchTopic(
    topic: string,
    { key, contains, match, ...rest }: Omit<Query<"get", "/v1/topics/{topic}/records">, keyof Filter> & Filter = {},
  ): Promise<Schemas["TopicPage"]> {
    const query = { ...rest, ...filterQuery({ key, contains, match }) };
    return this.request("get", "/v1/topics/{topic}/records", { path: { topic }, query });
  }

  /** Erases every record that a key has so far. It is never retried, since that would also erase newer ones. */
  eraseKey(topic: string, key: string | Uint8Array): Promise<void> {
    return this.request("delete", "/v1/topics/{topic}/records", { path: { topic }, query: filterQuery({ key }) });
  }

  /** Stores records for several topics and, optionally, commits one poll: all of it or none. */
  async transact(
    produce: TopicRecords[],
    options: WriteOptions & { commit?: Schemas["TransactionCommit"] } = {},
  ): Promise<Schemas["TransactionResult"]> {
    const parts = produce.map(({ topic, records }) => ({ topic, records: records.map(toWire) }));
    return this.request("post", "/v1/transactions", {
      body: { produce: parts, commit: options.commit },
      ...writeArguments(options),
    });
  }

  /** Returns a page of the transactions that Kafka's clients have open. */
  listTransactions(query: { limit?: number; after?: string } = {}): Promise<Schemas["OpenTransactionList"]> {
    return this.request("get", "/v1/transactions", { query });
  }

  /** Aborts the open transaction of a Kafka client, if it has one, and fences its producer. */
  abortTransaction(id: string): Promise<void> {
    return this.request("delete", "/v1/transactions/{id}", { path: { id } });
  }

  /** Returns a batching producer for a topic. Close it to learn whether everything was stored. */
  producer(topic: string, options: ProducerOptions = {}): Producer {
    return new Producer(this, topic, options);
  }

  /** Returns a member of a group. It joins at its first read. */
  consumer<T = unknown>(group: string, options: ConsumerOptions): Consumer<T> {
    return new Consumer<T>(this, group, options);
  }

  /** Returns a reader of a whole topic that needs no group. */
  follower<T = unknown>(topic: string, options: FollowOptions = {}): Follower<T> {
    return new Follower<T>(this, topic, options);
  }

  /** Creates a queue. It also succeeds if the queue exists with these settings. */
  createQueue(queue: string, settings: Schemas["QueueSettings"]): Promise<Schemas["Queue"]> {
    return this.request("put", "/v1/queues/{queue}", { path: { queue }, body: settings });
  }

  getQueue(queue: string): Promise<Schemas["Queue"]> {
    return this.request("get", "/v1/queues/{queue}", { path: { queue } });
  }

  alterQueue(queue: string, settings: Schemas["QueueSettings"]): Promise<Schemas["Queue"]> {
    return this.request("patch", "/v1/queues/{queue}", { path: { queue }, body: settings });
  }

  deleteQueue(queue: string): Promise<void> {
    return this.request("delete", "/v1/queues/{queue}", { path: { queue } });
  }

  /** Gives a queue its dead letters again. */
  redrive(queue: string): Promise<Schemas["RedriveResult"]> {
    return this.request("post", "/v1/queues/{queue}/redrive", { path: { queue } });
  }

  /** Leases records. `work` does this for a function, with all that must follow. */
  async receive<T = unknown>(
    queue: string,
    { signal, ...body }: Abortable<Schemas["ReceiveRequest"]> = {},
  ): Promise<{ records: Job<T>[]; stale?: string[] }> {
    const result = await this.request("post", "/v1/queues/{queue}/receive", { path: { queue }, body, signal });
    return { ...result, records: result.records as Job<T>[] };
  }

  ack(queue: string, receipts: string[]): Promise<Schemas["ReceiptResult"]> {
    return this.request("post", "/v1/queues/{queue}/ack", { path: { queue }, body: { receipts } });
  }

  nack(
    queue: string,
    receipts: string[],
    options: Omit<Schemas["NackRequest"], "receipts"> = {},
  ): Promise<Schemas["ReceiptResult"]> {
    return this.request("post", "/v1/queues/{queue}/nack", { path: { queue }, body: { ...options, receipts } });
  }

  extend(
    queue: string,
    receipts: string[],
    { lease, signal }: Abortable<{ lease?: string }> = {},
  ): Promise<Schemas["ReceiptResult"]> {
    return this.request("post", "/v1/queues/{queue}/extend", { path: { queue }, body: { receipts, lease }, signal });
  }

  /**
   * Calls `handle` for a queue's records, each at least once, until the `signal` aborts. It extends a job's lease for
   * as long as the job runs. A return acknowledges the job. After an exception it comes again, until its last attempt
   * makes it a dead letter. Once a server has answered, it rides out outages of any length.
   */
  work<T = unknown>(queue: string, handle: Handler<T>, options: WorkOptions<T> = {}): Promise<void> {
    return new Worker<T>(this, queue, handle, options).run();
  }

  /** Creates or replaces a hook. If its secret changes, the old one verifies for another day. */
  putHook(hook: string, settings: Schemas["HookSettings"]): Promise<Schemas["Hook"]> {
    return this.request("put", "/v1/hooks/{hook}", { path: { hook }, body: settings });
  }

  getHook(hook: string): Promise<Schemas["Hook"]> {
    return this.request("get", "/v1/hooks/{hook}", { path: { hook } });
  }

  deleteHook(hook: string): Promise<void> {
    return this.request("delete", "/v1/hooks/{hook}", { path: { hook } });
  }
}

function writeArguments({ idempotencyKey, signal }: WriteOptions) {
  return { header: { "Idempotency-Key": idempotencyKey }, signal };
}
