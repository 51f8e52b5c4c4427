// The live tail polls. An event stream would deliver every record of a flood to a tab that can show a hundred.
import { ApiError, type Query } from "../api";
import type { PartitionRecords, TopicRecords } from "../types";
import { readPage } from "./page";
import { fetchRecords, pageSize, type Source } from "./read";
import type { StoredRecord } from "./record";

const maxShown = 2 * pageSize;

export interface Tail {
  /** Newest first, with none missing between them. */
  records: StoredRecord[];
  /** Where the next read starts. */
  next: Query;
  offline: number[];
  /** The last read fell behind, so `records` are a sample and not the newest. */
  flooded: boolean;
  /** Some records since the tail began were never shown. */
  skipped: boolean;
}

async function readOn(source: Source, query: Query, signal: AbortSignal) {
  if (source.partition !== undefined) {
    const { records, next_offset, log_end_offset } = await fetchRecords<PartitionRecords>(source, query, signal);
    return { records, next: { offset: next_offset }, behind: next_offset < log_end_offset, offline: [] };
  }
  const { records, cursor, caught_up, unavailable = [] } = await fetchRecords<TopicRecords>(source, query, signal);
  // A read that left partitions out is never caught up.
  const behind = unavailable.length > 0 ? records.length === pageSize : !caught_up;
  return { records, next: { cursor }, behind, offline: unavailable };
}

const endOf = async (source: Source, signal: AbortSignal) => (await readOn(source, { from: "latest" }, signal)).next;

async function startAtEnd(source: Source, skipped: boolean, signal: AbortSignal): Promise<Tail> {
  // The end is taken first, so that a record stored between these two reads is not missed.
  const next = await endOf(source, signal);
  const { records, offline } = await readPage(source, { backward: true }, signal);
  return { records: records.reverse(), next, offline, flooded: false, skipped };
}

/** Adds what has come since `last`. If that is more than a page, it jumps to the end. */
export async function advance(source: Source, last: Tail | undefined, signal: AbortSignal): Promise<Tail> {
  if (!last) return startAtEnd(source, false, signal);
  try {
    const { records, next, behind, offline } = await readOn(
      source,
      { ...last.next, wait: last.flooded ? "0" : "2s" },
      signal,
    );
    records.reverse();
    if (behind) return { records, next: await endOf(source, signal), offline, flooded: true, skipped: true };
    if (last.flooded) return await startAtEnd(source, true, signal);
    const known = new Set(last.records.map((record) => record.id));
    const fresh = records.filter((record) => !known.has(record.id));
    return { ...last, records: [...fresh, ...last.records].slice(0, maxShown), next, offline };
  } catch (error) {
    if (error instanceof ApiError && error.code === "offset_expired") return startAtEnd(source, true, signal);
    throw error;
  }
}
