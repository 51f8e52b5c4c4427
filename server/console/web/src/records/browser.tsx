import { useState } from "preact/hooks";
import { clip } from "../format";
import { useLoad } from "../load";
import { recordsHref } from "../route";
import type { Topic } from "../types";
import { Await, Empty, Notice } from "../ui/feedback";
import { Badge, Card } from "../ui/layout";
import { NoRecords } from "./empty";
import { type RecordPage, readPage, type Start } from "./page";
import type { Source } from "./read";
import { partitionOf, queryOf, type Seek, SeekForm, seekLabels, seekOf } from "./seek";
import { RecordTable } from "./table";
import { advance, type Tail } from "./tail";

function LeftOut({ partitions }: { partitions: number[] }) {
  if (partitions.length === 0) return null;
  return (
    <Notice tone="hot" title="Not every partition is shown">
      These have no leader: {clip(partitions.join(", "), 200)}.
    </Notice>
  );
}

function Live({ source }: { source: Source }) {
  const [paused, setPaused] = useState(false);
  const tail = useLoad<Tail>("tail", (signal, last) => advance(source, last, signal), { everyMs: 400, paused });
  const controls = (
    <div class="actions">
      {!paused && !tail.stale && <Badge tone="good">live</Badge>}
      <button type="button" class="small" onClick={() => setPaused(!paused)}>
        {paused ? "Resume" : "Pause"}
      </button>
    </div>
  );
  const show = ({ records, offline, skipped }: Tail) => (
    <>
      <LeftOut partitions={offline} />
      {skipped && (
        <Notice tone="hot" title="Some records were not shown">
          When more arrive than fit on a page, the tail skips to the newest. They are all stored: start at Newest, and
          page back.
        </Notice>
      )}
      <Card title="Live tail" note="Newest first. Opening a record pauses the tail." actions={controls}>
        {records.length === 0 && <NoRecords topic={source.topic.name} />}
        {records.length > 0 && <RecordTable records={records} onOpen={() => setPaused(true)} />}
      </Card>
    </>
  );
  return <Await loaded={tail}>{show}</Await>;
}

function startOf(seek: Seek, query: URLSearchParams): Start {
  const before = query.get("before");
  const after = query.get("after");
  if (before !== null) return { backward: true, cut: before };
  if (after !== null) return { backward: false, cut: after };
  if (seek.start === "offset") return { backward: false, cut: seek.offset };
  return { backward: seek.start === "newest", from: query.get("from") ?? undefined };
}

/** Stays in its place when there is no such page, so that the keyboard does too. */
function PageLink({ label, href }: { label: string; href?: string }) {
  return (
    <a class="button small" href={href ?? location.hash} aria-disabled={href === undefined}>
      {label}
    </a>
  );
}

function Stored({ source, seek, query }: { source: Source; seek: Seek; query: URLSearchParams }) {
  const { topic } = source;
  // It is read again when the first record arrives, and when partitions go or come back.
  const revision = `${query} ${topic.message_count > 0} ${topic.offline_partitions}`;
  const page = useLoad("records", (signal) => readPage(source, startOf(seek, query), signal), { revision });

  const newestFirst = seek.start === "newest";
  const order = newestFirst ? "Newest first" : "Oldest first";
  const note = source.partition === undefined ? `${order}, with the partitions merged by time.` : `${order}.`;
  const show = ({ records, older, newer, offline }: RecordPage) => {
    const links = [
      <PageLink
        key="older"
        label="Older"
        href={older && recordsHref(topic.name, { ...queryOf(seek), before: older })}
      />,
      <PageLink
        key="newer"
        label="Newer"
        href={newer && recordsHref(topic.name, { ...queryOf(seek), after: newer })}
      />,
    ];
    const pager = (older || newer) && <div class="actions">{newestFirst ? links.reverse() : links}</div>;
    const isEmpty = topic.message_count === 0 && offline.length === 0;
    return (
      <>
        <LeftOut partitions={offline} />
        <Card title="Records" note={records.length > 0 && note} actions={pager}>
          {records.length > 0 && <RecordTable records={newestFirst ? records.toReversed() : records} />}
          {records.length === 0 && isEmpty && <NoRecords topic={topic.name} />}
          {records.length === 0 && !isEmpty && (
            <Empty title="No records here">
              <p>Try another start, or another partition.</p>
            </Empty>
          )}
        </Card>
      </>
    );
  };
  return (
    <Await loaded={page} labels={seekLabels}>
      {show}
    </Await>
  );
}

export function RecordsTab({ topic, query }: { topic: Topic; query: URLSearchParams }) {
  const [reloads, setReloads] = useState(0);
  const seek = seekOf(query);
  const partition = partitionOf(topic, seek);
  const source = { topic, partition: partition === "" ? undefined : Number(partition) };
  const key = `${topic.id} ${JSON.stringify(seek)} ${reloads}`;
  return (
    <>
      <SeekForm topic={topic} seek={seek} onSame={() => setReloads(reloads + 1)} />
      {seek.start === "live" ? (
        <Live key={key} source={source} />
      ) : (
        <Stored key={key} source={source} seek={seek} query={query} />
      )}
    </>
  );
}
