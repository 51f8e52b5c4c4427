// Reads of records. Each is bounded, so that a view costs the same on a flooded topic as on a quiet one.
import { type Query, send, topicPath } from "../api";
import { sum } from "../format";
import type { PartitionRecords, TopicRecords } from "../types";
import { parseFetched, type StoredRecord } from "./record";

export const pageSize = 50;
export const maxBytes = 512 << 10;
const maxProbes = 64;

/** What is read: one partition, or with none the whole topic. */
export interface Source {
  topic: string;
  partition?: number;
  /** The API's filters. Only `readOn` takes a source that has them. */
  filter?: Query;
}

export const sourcePath = ({ topic, partition }: Source) =>
  partition === undefined ? topicPath(topic) : `${topicPath(topic)}/partitions/${partition}`;

/** Every read of records goes through here. */
async function fetchRecords<Answer>(source: Source, query: Query, signal: AbortSignal) {
  const bounded = { limit: pageSize, max_bytes: maxBytes, ...source.filter, ...query };
  const { text } = await send(`${sourcePath(source)}/records`, { query: bounded, signal });
  return parseFetched<Answer>(text);
}

/** One read of a partition or a topic, as a step of a tail or a search. */
export interface Step {
  records: StoredRecord[];
  /** How many records the server looked at. */
  scanned: number;
  /** Where the next step starts, and where the steps end. */
  next: Query;
  /** There may be more to read at once. */
  behind: boolean;
  offline: number[];
}

export async function readOn(source: Source, query: Query, signal: AbortSignal): Promise<Step> {
  if (source.partition !== undefined) {
    const answer = await fetchRecords<PartitionRecords>(source, query, signal);
    const { records, scanned = records.length, next_offset: offset, until_offset } = answer;
    return { records, scanned, next: { offset, until_offset }, behind: !answer.caught_up, offline: [] };
  }
  const answer = await fetchRecords<TopicRecords>(source, query, signal);
  const { records, scanned = records.length, cursor, unavailable = [] } = answer;
  // A read that left partitions out is never caught up, so it has ended when it finds nothing to look at.
  const behind = unavailable.length > 0 ? scanned > 0 : !answer.caught_up;
  return { records, scanned, next: { cursor }, behind, offline: unavailable };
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
