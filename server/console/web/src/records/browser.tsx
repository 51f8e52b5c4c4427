import { useState } from "preact/hooks";
import type { Query } from "../api";
import { useLoad } from "../load";
import { recordsHref } from "../route";
import type { Topic } from "../types";
import { Await, Empty, Notice } from "../ui/feedback";
import { Badge, Card } from "../ui/layout";
import { NoRecords } from "./empty";
import { cutOf, type RecordPage, readPage, type Start } from "./page";
import { LeftOut, Pager } from "./pager";
import type { Source } from "./read";
import { Search } from "./search";
import { filterOf, isSearch, partitionOf, queryOf, type Seek, SeekForm, seekLabels, seekOf } from "./seek";
import { RecordTable } from "./table";
import { advance, type Tail } from "./tail";

function Live({ source }: { source: Source }) {
  const [paused, setPaused] = useState(false);
  const again = ({ behind = false }: Tail) => behind && source.filter !== undefined;
  const tail = useLoad<Tail>("tail", (signal, last) => advance(source, last, signal), { everyMs: 400, again, paused });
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
        {records.length === 0 && !source.filter && <NoRecords topic={source.topic} />}
        {records.length === 0 && source.filter && <p class="card-body muted">No new record has matched yet.</p>}
        {records.length > 0 && <RecordTable topic={source.topic} records={records} onOpen={() => setPaused(true)} />}
      </Card>
    </>
  );
  return (
    <Await loaded={tail} labels={seekLabels}>
      {show}
    </Await>
  );
}

function startOf(seek: Seek, query: URLSearchParams): Start {
  if (seek.start === "offset") return { backward: false, cut: seek.offset };
  return { backward: seek.start === "newest", from: query.get("from") ?? undefined };
}

interface StoredProps {
  topic: Topic;
  source: Source;
  seek: Seek;
  query: URLSearchParams;
}

function Stored({ topic, source, seek, query }: StoredProps) {
  // It is read again when the first record arrives, and when partitions go or come back.
  const revision = `${query} ${topic.message_count > 0} ${topic.offline_partitions}`;
  const start = cutOf(query) ?? startOf(seek, query);
  const page = useLoad("records", (signal) => readPage(source, start, signal), { revision });

  const newestFirst = seek.start === "newest";
  const order = newestFirst ? "Newest first" : "Oldest first";
  const note = source.partition === undefined ? `${order}, with the partitions merged by time.` : `${order}.`;
  const show = (read: RecordPage) => {
    const { records, offline } = read;
    const hrefOf = (cut: Query) => recordsHref(topic.name, { ...queryOf(seek), ...cut });
    const pager = <Pager page={read} newestFirst={newestFirst} hrefOf={hrefOf} class="actions" />;
    const isEmpty = topic.message_count === 0 && offline.length === 0;
    return (
      <>
        <LeftOut partitions={offline} />
        <Card title="Records" note={records.length > 0 && note} actions={pager}>
          {records.length > 0 && (
            <RecordTable topic={topic.name} records={newestFirst ? records.toReversed() : records} />
          )}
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
  const reload = () => setReloads(reloads + 1);
  const seek = seekOf(query);
  const partition = partitionOf(topic, seek);
  const source = {
    topic: topic.name,
    partition: partition === "" ? undefined : Number(partition),
    filter: filterOf(seek),
  };
  const key = `${topic.id} ${JSON.stringify(seek)} ${reloads}`;
  let view = <Stored key={key} topic={topic} source={source} seek={seek} query={query} />;
  if (isSearch(seek)) view = <Search key={key} topic={topic} source={source} seek={seek} onErased={reload} />;
  if (seek.start === "live") view = <Live key={key} source={source} />;
  return (
    <>
      <SeekForm topic={topic} seek={seek} onSame={reload} />
      {view}
    </>
  );
}
