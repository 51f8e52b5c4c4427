// A search is a run of filtered reads. The server bounds the work of each, so it shows progress and can be stopped.
import { useState } from "preact/hooks";
import type { Query } from "../api";
import { count, plural, sum } from "../format";
import { useLoad } from "../load";
import type { Topic } from "../types";
import { Await, Empty } from "../ui/feedback";
import { Card } from "../ui/layout";
import { EraseButton } from "./erase";
import { LeftOut } from "./pager";
import { maxBytes, pageSize, readOn, type Source, sizeOf } from "./read";
import { keyOf, type StoredRecord } from "./record";
import { rangeOf, type Seek, seekLabels } from "./seek";
import { RecordTable } from "./table";

interface Found {
  records: StoredRecord[];
  scanned: number;
  /** Where the next read starts. It is absent once all that can be read has been. */
  next?: Query;
  offline: number[];
}

async function searchOn(source: Source, last: Found, wanted: number, signal: AbortSignal): Promise<Found> {
  if (!last.next || last.records.length >= wanted) return last;
  const limit = Math.min(pageSize, wanted - last.records.length);
  const { records, scanned, next, behind, offline } = await readOn(source, { ...last.next, limit }, signal);
  return {
    records: [...last.records, ...records],
    scanned: last.scanned + scanned,
    next: behind ? next : undefined,
    offline,
  };
}

function sizeOfSource(topic: Topic, { partition }: Source): number {
  const states = topic.partition_states?.filter((state) => partition === undefined || state.partition === partition);
  return sum(states?.map((state) => state.message_count) ?? []);
}

interface SearchProps {
  topic: Topic;
  source: Source;
  seek: Seek;
  onErased: () => void;
}

export function Search({ topic, source, seek, onErased }: SearchProps) {
  const [stopped, setStopped] = useState(false);
  // The search rests at this many matches, or at this many bytes of them, until the user asks for more.
  const [wanted, setWanted] = useState({ records: pageSize, bytes: maxBytes });
  const wantsMore = ({ next, records }: Found) =>
    next !== undefined && records.length < wanted.records && sizeOf(records) < wanted.bytes;
  const start: Found = { records: [], scanned: 0, next: rangeOf(seek), offline: [] };
  const search = useLoad<Found>("search", (signal, last = start) => searchOn(source, last, wanted.records, signal), {
    revision: JSON.stringify(wanted),
    again: wantsMore,
    paused: stopped,
  });

  const key = keyOf({ key: seek.key || undefined, key_base64: seek.key_base64 || undefined });
  const show = (found: Found) => {
    const { records, scanned, next, offline } = found;
    const running = wantsMore(found) && !stopped;
    const goOn = () => {
      setStopped(false);
      if (!wantsMore(found)) setWanted({ records: records.length + pageSize, bytes: sizeOf(records) + maxBytes });
    };
    const total = Math.max(scanned, sizeOfSource(topic, source));
    const lookedAt = next ? `${count(scanned)} of up to ${plural(total, "record")}` : plural(scanned, "record");
    const state = next ? (running ? "Searching" : "Stopped") : "Done";
    const note = `${state}: found ${count(records.length)} in ${lookedAt}. Each partition’s oldest come first.`;
    const controls = (
      <div class="actions">
        {next && <progress aria-label="Records searched" value={scanned} max={total} />}
        {next && (
          <button type="button" class="small" onClick={running ? () => setStopped(true) : goOn}>
            {running ? "Stop" : "Search on"}
          </button>
        )}
        {key && <EraseButton topic={topic} target={key} onErased={onErased} />}
      </div>
    );
    return (
      <>
        <LeftOut partitions={offline} />
        <Card title="Matches" note={note} actions={controls}>
          {records.length > 0 && <RecordTable topic={topic.name} records={records} />}
          {records.length === 0 && !next && (
            <Empty title="No record matches">
              <p>A key must match whole, and text in its case, as it is stored.</p>
            </Empty>
          )}
        </Card>
      </>
    );
  };
  // Stop is there before the first answer is.
  const loaded = { ...search, data: search.data ?? start, stale: search.error !== undefined };
  return (
    <Await loaded={loaded} labels={seekLabels}>
      {show}
    </Await>
  );
}
