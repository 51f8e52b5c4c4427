import { API, type Query } from "./api.js";
import { Consumer, type ConsumerOptions } from "./consumer.js";
import { Follower, type FollowOptions } from "./follower.js";
import { Producer, type ProducerOptions } from "./producer.js";
import { acknowledged, type RecordInput, type Schemas, type TopicRecords, toWire } from "./records.js";

export interface WriteOptions {
  /** The default, a random key, covers the client's own retries. Give your own to cover yours too. */
  idempotencyKey?: string;
  signal?: AbortSignal;
}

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
  async produce(topic: string, records: RecordInput[], options: WriteOptions = {}): Promise<Schemas["ProduceResult"]> {
    const body = { records: records.map(toWire) };
    const args = { path: { topic }, body, ...writeArguments(options) };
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

  /** Reads one page from all of a topic's partitions. */
  fetchTopic(topic: string, query: Query<"get", "/v1/topics/{topic}/records"> = {}): Promise<Schemas["TopicPage"]> {
    return this.request("get", "/v1/topics/{topic}/records", { path: { topic }, query });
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
}

function writeArguments({ idempotencyKey, signal }: WriteOptions) {
  return { header: { "Idempotency-Key": idempotencyKey }, signal };
}
