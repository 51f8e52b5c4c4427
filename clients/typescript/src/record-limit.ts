import type { API } from "./api.js";
import { clientError, isRetriable } from "./errors.js";
import { stringifyJSON } from "./json.js";
import type { Schemas } from "./records.js";

/** What a topic is taken to allow until it is asked, so that most producers never ask. */
const smallRecordBytes = 8 * 2 ** 10;
/** The most that any topic allows. */
const largestRecordBytes = 8 * 2 ** 20;
const maxKeyBytes = 32 * 2 ** 10;
const maxHeaders = 128;

const utf8 = new TextEncoder();

export function textBytes(text: string): number {
  return /[^ -~]/.test(text) ? utf8.encode(text).length : text.length;
}

function base64Bytes(text: string | undefined): number {
  if (!text) return 0;
  const padding = text.endsWith("==") ? 2 : Number(text.endsWith("="));
  return Math.floor(((text.length - padding) * 3) / 4);
}

/** Refuses a record that its topic would refuse for its size, before it can fail a batch. */
export class RecordLimit {
  readonly #api: API;
  readonly #topic: string;
  /** The size up to which a record passes without a look at the topic's settings. */
  #allowedBytes = smallRecordBytes;

  constructor(api: API, topic: string) {
    this.#api = api;
    this.#topic = topic;
  }

  /**
   * Throws if no topic takes the record. Returns its size if `check` has to judge that, and otherwise 0.
   * @param lineBytes The size of its JSON, which is never less than what the server counts.
   */
  measure(record: Schemas["RecordInput"], lineBytes: number): number {
    const headers = Object.entries(record.headers ?? {});
    if (headers.length > maxHeaders) {
      throw clientError("too_large", `the record has ${headers.length} headers; the limit is ${maxHeaders}`);
    }
    if (lineBytes <= Math.min(this.#allowedBytes, maxKeyBytes)) return 0;
    const keyBytes = textBytes(String(record.key ?? "")) + base64Bytes(record.key_base64);
    if (keyBytes > maxKeyBytes) {
      throw clientError("too_large", `the key is ${keyBytes} bytes; the limit is ${maxKeyBytes}`);
    }
    if (lineBytes <= this.#allowedBytes) return 0;
    const valueBytes = record.value == null ? base64Bytes(record.value_base64) : textBytes(stringifyJSON(record.value));
    const sizeBytes = keyBytes + valueBytes + textBytes(headers.flat().join(""));
    return sizeBytes > this.#allowedBytes ? sizeBytes : 0;
  }

  async check(sizeBytes: number): Promise<void> {
    if (sizeBytes <= this.#allowedBytes) return;
    // The topic is asked before each refusal, since its limit may have been raised.
    const allowedBytes = await this.#lookUp();
    this.#allowedBytes = allowedBytes;
    if (sizeBytes <= allowedBytes) return;
    const excess = `the record is ${sizeBytes} bytes, over the max_record_bytes of topic ${this.#topic}, ${allowedBytes}`;
    throw clientError("too_large", `${excess}; make it smaller, or raise that setting`);
  }

  /** Makes the next record ask the topic again. */
  forget(): void {
    this.#allowedBytes = 0;
  }

  async #lookUp(): Promise<number> {
    try {
      const topic = await this.#api.request("get", "/v1/topics/{topic}", { path: { topic: this.#topic } });
      return Number(topic.max_record_bytes) || largestRecordBytes;
    } catch (error) {
      if (isRetriable(error)) throw error;
      // The first write may create the topic, or a proxy may pass only writes. The server is the judge then.
      return largestRecordBytes;
    }
  }
}
