import { useEffect, useState } from "preact/hooks";
import type { Query } from "../api";
import { useForm, useLoad } from "../hooks";
import { go, recordsHref } from "../route";
import type { Topic } from "../types";
import { Await, Empty, Failure, Notice } from "../ui/feedback";
import { Field, partitionOptions } from "../ui/form";
import { Badge, Card } from "../ui/layout";
import { NoRecords } from "./empty";
import { type RecordPage, readBackward, readForward, type Source } from "./read";
import { RecordTable } from "./table";
import { useTail } from "./tail";

/** The seek form's values for a URL, whose query is the browser's only state. */
function seekOf(query: URLSearchParams) {
  const from = query.get("from");
  let start = "newest";
  if (from !== null) start = from === "earliest" ? "oldest" : "time";
  if (query.has("offset")) start = "offset";
  if (query.has("live")) start = "live";
  return {
    partition: query.get("partition") ?? "",
    start,
    offset: query.get("offset") ?? "",
    time: start === "time" ? (from ?? "") : "",
  };
}

function Seek({ topic, query, onSame }: { topic: Topic; query: URLSearchParams; onSame: () => void }) {
  const { values, setValues, bind } = useForm(seekOf(query));
  const queryText = query.toString();
  useEffect(() => setValues(seekOf(new URLSearchParams(queryText))), [queryText, setValues]);

  // An offset means something only within one partition.
  const byOffset = values.start === "offset";
  const partition = values.partition || (byOffset || topic.partitions === 1 ? "0" : "");
  const partitions = partitionOptions(Array.from({ length: topic.partitions }, (_, i) => i));
  const show = (start: Query) => {
    const target = recordsHref(topic.name, { partition: partition || undefined, ...start });
    if (target === location.hash) onSame();
    else go(target);
  };
  const starts: Record<string, Query> = {
    oldest: { from: "earliest" },
    offset: { offset: values.offset },
    time: { from: values.time.trim() },
    live: { live: 1 },
  };
  const submit = (event: Event) => {
    event.preventDefault();
    show(starts[values.start] ?? {});
  };
  return (
    <form class="seek" onSubmit={submit}>
      <Field
        label="Partition"
        options={byOffset || topic.partitions === 1 ? partitions : [["", "All"], ...partitions]}
        {...bind("partition")}
        value={partition}
      />
      <Field
        label="Start at"
        options={[
          ["newest", "Newest"],
          ["oldest", "Oldest"],
          ["offset", "An offset"],
          ["time", "A time"],
          ["live", "The end, live"],
        ]}
        {...bind("start")}
      />
      {byOffset && <Field label="Offset" type="number" min={0} required {...bind("offset")} />}
      {values.start === "time" && (
        <Field label="Time (UTC)" placeholder="-15m or 2026-03-04T10:00:00Z" required {...bind("time")} />
      )}
      <button type="submit" class="primary">
        Show
      </button>
      {!query.has("live") && (
        <button type="button" class="apart" onClick={() => show({ live: 1 })}>
          Live tail
        </button>
      )}
    </form>
  );
}

function Live({ source }: { source: Source }) {
  const [on, setOn] = useState(true);
  const { records, skipping, caveat, error } = useTail(source, on);
  const controls = (
    <div class="actions">
      {on && !error && records && <Badge tone="good">live</Badge>}
      <button type="button" class="small" onClick={() => setOn(!on)}>
        {on ? "Pause" : "Resume"}
      </button>
    </div>
  );
  const note = skipping
    ? "Records arrive faster than they can be shown, so the tail skips to the newest."
    : "Newest first. Opening a record pauses the tail.";
  return (
    <>
      <Failure error={error} />
      <Card title="Live tail" note={`${note} ${caveat ?? ""}`} actions={controls}>
        {records?.length === 0 && <NoRecords topic={source.topic.name} />}
        {records && records.length > 0 && <RecordTable records={records} onOpen={() => setOn(false)} />}
      </Card>
    </>
  );
}

function Stored({ source, query, reloads }: { source: Source; query: URLSearchParams; reloads: number }) {
  const { topic, partition } = source;
  // A cursor's page keeps `from` in its URL for the form's sake; the cursor wins.
  const startName = ["cursor", "offset", "from"].find((name) => query.has(name));
  const load = (signal: AbortSignal) =>
    startName
      ? readForward(source, { [startName]: query.get(startName) ?? "" }, signal)
      : readBackward(source, query.has("before") ? Number(query.get("before")) : undefined, signal);
  const page = useLoad(`${topic.id} ${query} ${reloads}`, load, 0, topic.message_count > 0);

  const show = ({ records, next, more, caveat }: RecordPage) => {
    const from = next.cursor === undefined ? undefined : (query.get("from") ?? undefined);
    const onward = more && (
      <a class="button small" href={recordsHref(topic.name, { partition, from, ...next })}>
        {startName ? "Newer" : "Older"}
      </a>
    );
    let note = startName ? "Oldest first." : "Newest first.";
    if (partition === undefined) {
      note = startName
        ? "Oldest first within each partition."
        : "Newest first. Choose a partition to page further back.";
    }
    return (
      <>
        {caveat && (
          <Notice tone="hot" title="Not every partition is shown">
            {caveat}
          </Notice>
        )}
        <Card title="Records" note={records.length > 0 && note} actions={onward}>
          {records.length > 0 && <RecordTable records={records} />}
          {records.length === 0 && topic.message_count === 0 && <NoRecords topic={topic.name} />}
          {records.length === 0 && topic.message_count > 0 && (
            <Empty title="No records here">
              <p>Try an earlier start, or another partition.</p>
            </Empty>
          )}
        </Card>
      </>
    );
  };
  return <Await loaded={page}>{show}</Await>;
}

export function RecordsTab({ topic, query }: { topic: Topic; query: URLSearchParams }) {
  const [reloads, setReloads] = useState(0);
  const chosen = query.get("partition") ?? (topic.partitions === 1 ? "0" : "");
  const source = { topic, partition: chosen === "" ? undefined : Number(chosen) };
  return (
    <>
      <Seek topic={topic} query={query} onSame={() => setReloads(reloads + 1)} />
      {query.has("live") ? (
        <Live key={`${topic.id} ${chosen} ${reloads}`} source={source} />
      ) : (
        <Stored source={source} query={query} reloads={reloads} />
      )}
    </>
  );
}
