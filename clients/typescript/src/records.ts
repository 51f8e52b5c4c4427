import { clientError } from "./errors.js";
import { stringifyJSON } from "./json.js";
import type { components } from "./schema.gen.js";

/** Every shape that openapi.yaml defines, by name. */
export type Schemas = components["schemas"];

/** A stored record. `T` is what you expect its JSON value to be; nothing checks it. */
export type BrockRecord<T = unknown> = Omit<Schemas["Record"], "value"> & { value?: T };

/** A record to store. A Uint8Array as `key` or `value` is sent as bytes. A fetched record may be given as it is. */
export type RecordInput = Omit<Schemas["RecordInput"], "key" | "timestamp"> & {
  key?: string | Uint8Array;
  timestamp?: Date | string | number;
};

/** One topic's part of a transaction. */
export interface TopicRecords {
  topic: string;
  records: RecordInput[];
}

export function toWire({ key, value, timestamp, ...rest }: RecordInput): Schemas["RecordInput"] {
  return {
    ...rest,
    // Unlike JSON.stringify, which writes null, this refuses an invalid Date.
    timestamp: timestamp instanceof Date ? timestamp.toISOString() : timestamp,
    ...(key instanceof Uint8Array ? { key_base64: toBase64(key) } : { key }),
    ...(value instanceof Uint8Array ? { value_base64: toBase64(value) } : { value }),
  };
}

/** Passes the records that meet all its conditions. */
export interface Filter {
  /** The only key that passes. */
  key?: string | Uint8Array;
  /** Text that the stored value must have. */
  contains?: string;
  /** What the value must contain, such as `{ status: "paid" }`. A string is taken as JSON text. */
  match?: string | object;
}

/** Returns the query parameters of a filter. */
export function filterQuery({ key, contains, match }: Filter) {
  return {
    ...(key instanceof Uint8Array ? { key_base64: toBase64(key) } : { key }),
    contains,
    match: typeof match === "object" && match !== null ? stringifyJSON(match) : match,
  };
}

/** Returns a produce's answer if it is Brock's, and not some other server's 200. */
export function acknowledged(result: Schemas["ProduceResult"], count: number): Schemas["ProduceResult"] {
  if (result?.records?.length === count) return result;
  throw clientError("outcome_unknown", `the answer does not place ${count} records; check the URL and any proxy`);
}

/** The record's key as bytes, or undefined if it has none. */
export function keyBytes(record: BrockRecord): Uint8Array | undefined {
  if (record.key_base64 !== undefined) return fromBase64(record.key_base64);
  return record.key === undefined ? undefined : new TextEncoder().encode(record.key);
}

/** The record's binary value, or its JSON value written out again, or undefined for a tombstone. */
export function valueBytes(record: BrockRecord): Uint8Array | undefined {
  if (record.value_base64 !== undefined) return fromBase64(record.value_base64);
  return record.value === undefined ? undefined : new TextEncoder().encode(stringifyJSON(record.value));
}

function toBase64(bytes: Uint8Array): string {
  const maxArguments = 8192;
  let text = "";
  for (let i = 0; i < bytes.length; i += maxArguments)
    text += String.fromCharCode(...bytes.subarray(i, i + maxArguments));
  return btoa(text);
}

function fromBase64(text: string): Uint8Array {
  return Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
}
