export { Client, type ProduceOptions, type WriteOptions } from "./client.js";
export type { Consumer, ConsumerOptions, Loss } from "./consumer.js";
export { BrockError, type ErrorCode, isBrockError } from "./errors.js";
export type { Follower, FollowOptions } from "./follower.js";
export { parseJSON, stringifyJSON } from "./json.js";
export type { Delivery, Producer, ProducerOptions } from "./producer.js";
export {
  type BrockRecord,
  type Filter,
  keyBytes,
  type RecordInput,
  type Schemas,
  type TopicRecords,
  valueBytes,
} from "./records.js";
export type { ClientOptions } from "./transport.js";
export { GiveUp, type Handler, type Job, type WorkOptions } from "./worker.js";
