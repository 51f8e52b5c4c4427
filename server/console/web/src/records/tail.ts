// The live tail polls. An event stream would deliver every record of a flood to a tab that can show a hundred.
import { ApiError, type Query } from "../api";
import { readPage } from "./page";
import { maxBytes, pageSize, readOn, type Source, sizeOf } from "./read";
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
  /** A filter has yet to look at some records. */
  behind?: boolean;
}

const endOf = async (source: Source, signal: AbortSignal) => (await readOn(source, { from: "latest" }, signal)).next;

async function startAtEnd(source: Source, skipped: boolean, signal: AbortSignal): Promise<Tail> {
  // The end is taken first, so that a record stored between these two reads is not missed.
  const next = await endOf(source, signal);
  // The newest matches could be any way back, so a filtered tail begins empty.
  if (source.filter) return { records: [], next, offline: [], flooded: false, skipped };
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
    const isFull = records.length === pageSize || sizeOf(records) >= maxBytes;
    if (behind && isFull) return { records, next: await endOf(source, signal), offline, flooded: true, skipped: true };
    if (last.flooded && !source.filter) return await startAtEnd(source, true, signal);
    const known = new Set(last.records.map((record) => record.id));
    const fresh = records.filter((record) => !known.has(record.id));
    return { ...last, records: [...fresh, ...last.records].slice(0, maxShown), next, offline, flooded: false, behind };
  } catch (error) {
    if (error instanceof ApiError && error.code === "offset_expired") return startAtEnd(source, true, signal);
    throw error;
  }
}
