// A page of records, from one partition or from all. Partitions share no order, so they are merged by timestamp.
// A page lies between two cuts, each an offset in every partition, so paging either way neither skips nor repeats.
import { call } from "../api";
import type { PartitionState, Topic } from "../types";
import { maxBytes, pageSize, readBackward, readForward, type Source, sizeOf, sourcePath } from "./read";
import type { StoredRecord } from "./record";

const parallelReads = 6;

export interface Start {
  backward: boolean;
  /** An offset for each of the source's partitions, with commas between. The default is the log's end or its start. */
  cut?: string;
  /** A Position of the API, to read forward from in place of a cut. */
  from?: string;
}

/** The start that a pager's link has put in a URL, if one has. */
export function cutOf(query: URLSearchParams): Start | undefined {
  const before = query.get("before");
  const after = query.get("after");
  if (before !== null) return { backward: true, cut: before };
  return after === null ? undefined : { backward: false, cut: after };
}

export interface RecordPage {
  /** Oldest first. */
  records: StoredRecord[];
  /** The cuts below and above this page, where there are records beyond them. */
  older?: string;
  newer?: string;
  /** The partitions that are left out because they have no leader. */
  offline: number[];
}

/** One partition's part in a page. */
class Lane {
  /** Read, but not yet on the page. */
  private waiting: StoredRecord[] = [];
  private next: number;
  /** Where the page begins. */
  origin: number;

  constructor(
    private readonly source: Source,
    readonly state: PartitionState,
    private readonly backward: boolean,
    offset?: number,
  ) {
    this.origin = offset ?? (backward ? state.log_end_offset : state.log_start_offset);
    this.next = this.origin;
  }

  get head(): StoredRecord | undefined {
    return this.waiting[0];
  }

  /** Where the page ends so far. */
  get edge(): number {
    if (!this.head) return this.next;
    return this.backward ? this.head.offset + 1 : this.head.offset;
  }

  take(): StoredRecord[] {
    return this.waiting.splice(0, 1);
  }

  /** Frees the records of a lane that will not reach the page. */
  drop(): void {
    this.next = this.edge;
    this.waiting = [];
  }

  async seek(from: string, limit: number, signal: AbortSignal): Promise<void> {
    if (this.state.message_count === 0) return;
    const run = await readForward(this.source, { from }, limit, signal);
    this.waiting = run.records;
    this.next = run.next;
    this.origin = this.edge;
  }

  /** Reads on, if no record is waiting and the log goes further. */
  async fill(limit: number, signal: AbortSignal): Promise<void> {
    const { log_start_offset: start, log_end_offset: end } = this.state;
    if (this.head || (!this.backward && this.next === end)) return;
    const run = this.backward
      ? await readBackward(this.source, { start, before: this.next }, limit, signal)
      : await readForward(this.source, { offset: this.next }, limit, signal);
    this.waiting = run.records;
    this.next = run.next;
  }
}

async function statesOf(source: Source, signal: AbortSignal): Promise<PartitionState[]> {
  if (source.partition !== undefined) return [await call<PartitionState>(sourcePath(source), { signal })];
  return (await call<Topic>(sourcePath(source), { signal })).partition_states ?? [];
}

/** Orders lanes by whose record comes next. */
function byHead(backward: boolean) {
  const time = (lane: Lane) => Date.parse(lane.head?.timestamp ?? "");
  return (a: Lane, b: Lane) => (backward ? -1 : 1) * (time(a) - time(b) || a.state.partition - b.state.partition);
}

/** Reads the first few records of every lane, and returns the lanes that can reach the page, in order. */
async function open(lanes: Lane[], { backward, from }: Start, signal: AbortSignal): Promise<Lane[]> {
  // One more than the page takes tells whether another page follows.
  const limit = Math.ceil(pageSize / lanes.length) + 1;
  const contenders: Lane[] = [];
  const pending = lanes.values();
  const work = async () => {
    for (const lane of pending) {
      if (from !== undefined) await lane.seek(from, limit, signal);
      else await lane.fill(limit, signal);
      if (lane.head) contenders.push(lane);
      for (const outrun of contenders.sort(byHead(backward)).splice(pageSize)) outrun.drop();
    }
  };
  await Promise.all(Array.from({ length: parallelReads }, work));
  return contenders;
}

async function merge(contenders: Lane[], backward: boolean, signal: AbortSignal): Promise<StoredRecord[]> {
  const records: StoredRecord[] = [];
  while (records.length < pageSize && sizeOf(records) < maxBytes) {
    const [first] = contenders.filter((lane) => lane.head).sort(byHead(backward));
    if (!first) break;
    records.push(...first.take());
    await first.fill(pageSize + 1 - records.length, signal);
  }
  return backward ? records.reverse() : records;
}

export async function readPage(source: Source, start: Start, signal: AbortSignal): Promise<RecordPage> {
  const states = await statesOf(source, signal);
  const given = start.cut?.split(",") ?? [];
  const lanes = states.map((state, i) => {
    if (state.leader === undefined) return undefined;
    let offset = given[i] ? Number(given[i]) : undefined;
    // Retention may have overtaken a cut. An offset that the user asked for is left for the server to refuse.
    if (offset !== undefined && states.length > 1) offset = Math.max(offset, state.log_start_offset);
    return new Lane({ ...source, partition: state.partition }, state, start.backward, offset);
  });
  const online = lanes.filter((lane) => lane !== undefined);
  const records = await merge(await open(online, start, signal), start.backward, signal);

  const low = (lane: Lane) => (start.backward ? lane.edge : lane.origin);
  const high = (lane: Lane) => (start.backward ? lane.origin : lane.edge);
  const cut = (offsetOf: (lane: Lane) => number) => lanes.map((lane, i) => (lane ? offsetOf(lane) : given[i])).join();
  const hasOlder = start.from !== "earliest" && online.some((lane) => low(lane) > lane.state.log_start_offset);
  const hasNewer = online.some((lane) => high(lane) < lane.state.log_end_offset);
  return {
    records,
    older: hasOlder ? cut(low) : undefined,
    newer: hasNewer ? cut(high) : undefined,
    offline: states.filter((state) => state.leader === undefined).map((state) => state.partition),
  };
}
