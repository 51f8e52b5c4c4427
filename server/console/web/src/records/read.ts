// Every read here is bounded, so that a view costs the same on a flooded topic as on a quiet one.
import { ApiError, callText, type Query, topicPath } from "../api";
import type { PartitionRecords, Topic, TopicRecords } from "../types";
import { parseFetched, type StoredRecord } from "./record";

export const pageSize = 50;
const maxBytes = 512 << 10;
const maxMergedPartitions = 32;

/** What is read: one partition, or with none the whole topic. */
export interface Source {
  topic: Topic;
  partition?: number;
}

export interface RecordPage {
  records: StoredRecord[];
  /** Where the following page starts, also at the end of the log. */
  next: Query;
  /** The following page has records already. */
  more: boolean;
  /** What this page leaves out, if anything. */
  caveat?: string;
}

async function read<Answer>(path: string, query: Query, signal: AbortSignal) {
  const bounded = { limit: pageSize, max_bytes: maxBytes, ...query };
  return parseFetched<Answer>(await callText(`${path}/records`, { query: bounded, signal }));
}

const readPartition = (topic: Topic, partition: number, query: Query, signal: AbortSignal) =>
  read<PartitionRecords>(`${topicPath(topic.name)}/partitions/${partition}`, query, signal);

/** Reads from `start` (an offset, a cursor or a position) towards the end. */
export async function readForward(
  { topic, partition }: Source,
  start: Query,
  signal: AbortSignal,
): Promise<RecordPage> {
  if (partition !== undefined) {
    const { records, next_offset, log_end_offset } = await readPartition(topic, partition, start, signal);
    return { records, next: { offset: next_offset }, more: next_offset < log_end_offset };
  }
  const {
    records,
    cursor,
    caught_up,
    unavailable = [],
  } = await read<TopicRecords>(topicPath(topic.name), start, signal);
  const caveat =
    unavailable.length > 0 ? `Partitions with no leader are left out: ${unavailable.join(", ")}.` : undefined;
  return {
    records,
    next: { cursor },
    more: !caught_up && records.length > 0 && (!caveat || records.length === pageSize),
    caveat,
  };
}

/** Reads the records just below `before`, or else the last ones, newest first. */
async function readPartitionBackward(topic: Topic, partition: number, before: number | undefined, signal: AbortSignal) {
  let from = before === undefined ? undefined : Math.max(0, before - pageSize);
  const start = from === undefined ? { last: pageSize } : { offset: from };
  // Only the server knows where the log starts by now.
  let page = await readPartition(topic, partition, start, signal).catch((error: unknown) => {
    if (error instanceof ApiError && error.code === "offset_expired") {
      return readPartition(topic, partition, { from: "earliest" }, signal);
    }
    throw error;
  });
  const end = Math.min(before ?? Number.POSITIVE_INFINITY, page.log_end_offset);
  // Large records fill an answer early. It is the ones nearest the end that are wanted.
  while (page.next_offset < end && page.records.length > 0) {
    from = Math.max(page.next_offset, end - page.records.length);
    page = await readPartition(topic, partition, { offset: from }, signal);
  }
  const records = page.records.filter((record) => record.offset < end);
  const oldest = from ?? records[0]?.offset ?? page.log_start_offset;
  return { records: records.reverse(), next: { before: oldest }, more: oldest > page.log_start_offset };
}

/** Newest first. Partitions share no order, so a whole topic's records are merged by timestamp. */
export async function readBackward(
  source: Source,
  before: number | undefined,
  signal: AbortSignal,
): Promise<RecordPage> {
  const { topic, partition } = source;
  if (partition !== undefined) return readPartitionBackward(topic, partition, before, signal);

  const states = (topic.partition_states ?? []).toSorted((a, b) => b.message_count - a.message_count);
  const chosen = states.slice(0, maxMergedPartitions).map((state) => state.partition);
  const results = await Promise.allSettled(chosen.map((each) => readPartitionBackward(topic, each, undefined, signal)));
  const failed = chosen.filter((_, i) => results[i]?.status === "rejected");
  if (failed.length === chosen.length && results[0]?.status === "rejected") throw results[0].reason;

  const records = results.flatMap((result) => (result.status === "fulfilled" ? result.value.records : []));
  records.sort((a, b) => Date.parse(b.timestamp) - Date.parse(a.timestamp));
  const caveats = [
    states[maxMergedPartitions]?.message_count
      ? `These come from the ${maxMergedPartitions} deepest partitions only.`
      : "",
    failed.length > 0 ? `Partitions that cannot be read are left out: ${failed.join(", ")}.` : "",
  ];
  return { records: records.slice(0, pageSize), next: {}, more: false, caveat: caveats.join(" ").trim() || undefined };
}
