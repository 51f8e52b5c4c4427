// Reads of one partition. Each is bounded, so that a view costs the same on a flooded topic as on a quiet one.
import { type Query, send, topicPath } from "../api";
import { sum } from "../format";
import type { PartitionRecords, Topic } from "../types";
import { parseFetched, type StoredRecord } from "./record";

export const pageSize = 50;
export const maxBytes = 512 << 10;
const maxProbes = 64;

/** What is read: one partition, or with none the whole topic. */
export interface Source {
  topic: Topic;
  partition?: number;
}

export const sourcePath = ({ topic, partition }: Source) =>
  partition === undefined ? topicPath(topic.name) : `${topicPath(topic.name)}/partitions/${partition}`;

/** Every read of records goes through here. */
export async function fetchRecords<Answer>(source: Source, query: Query, signal: AbortSignal) {
  const bounded = { limit: pageSize, max_bytes: maxBytes, ...query };
  const { text } = await send(`${sourcePath(source)}/records`, { query: bounded, signal });
  return parseFetched<Answer>(text);
}

/** Adjacent records of a partition, in the order of reading, and the offset from which that reading goes on. */
export interface Run {
  records: StoredRecord[];
  next: number;
}

export const sizeOf = (records: StoredRecord[]) => sum(records.map((record) => record.json.length));

export async function readForward(source: Source, start: Query, limit: number, signal: AbortSignal): Promise<Run> {
  const { records, next_offset } = await fetchRecords<PartitionRecords>(source, { ...start, limit }, signal);
  return { records, next: next_offset };
}

/**
 * Reads about `limit` records just below the offset `before`, newest first. The API reads only forwards, and
 * compaction leaves gaps of any length, so this widens its window over a gap and halves one that holds too much.
 */
export async function readBackward(
  source: Source,
  { start, before }: { start: number; before: number },
  limit: number,
  signal: AbortSignal,
): Promise<Run> {
  const run: Run = { records: [], next: before };
  let width = limit;
  let growth = 8;
  for (let probes = 0; probes < maxProbes; probes++) {
    if (run.next <= start || run.records.length >= limit || sizeOf(run.records) >= maxBytes) break;
    width = Math.min(width, run.next - start);
    const offset = run.next - width;
    const window = await readForward(source, { offset }, Math.min(width, 2 * pageSize), signal);
    if (window.next < run.next) {
      width = Math.ceil(width / 2);
      growth = 1;
      continue;
    }
    run.records.push(...window.records.filter((record) => record.offset < run.next).reverse());
    run.next = offset;
    width *= growth;
  }
  return run;
}
