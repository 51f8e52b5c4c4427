// Which records are meant. A seek is the URL's query and the form that writes it; paging adds `before` or `after`.
import type { Query } from "../api";
import { go, recordsHref } from "../route";
import type { Topic } from "../types";
import { Field, partitionOptions } from "../ui/form";
import { useForm } from "../view";

export type Seek = Record<"partition" | "start" | "offset" | "time", string>;

/** What the form calls the API's parameters. */
export const seekLabels = { from: "Time (UTC)", offset: "Offset" };

export function seekOf(query: URLSearchParams): Seek {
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

/** The inverse of seekOf. */
export function queryOf(seek: Seek): Query {
  const starts: Record<string, Query> = {
    oldest: { from: "earliest" },
    offset: { offset: seek.offset },
    time: { from: seek.time.trim() },
    live: { live: 1 },
  };
  return { partition: seek.partition || undefined, ...starts[seek.start] };
}

/** An offset means something only within one partition. */
const needsPartition = (topic: Topic, seek: Seek) => seek.start === "offset" || topic.partitions === 1;

export const partitionOf = (topic: Topic, seek: Seek) => seek.partition || (needsPartition(topic, seek) ? "0" : "");

export function SeekForm({ topic, seek, onSame }: { topic: Topic; seek: Seek; onSame: () => void }) {
  const { values, bind, discard } = useForm(`seek ${JSON.stringify(seek)}`, seek);
  const partition = partitionOf(topic, values);
  const partitions = partitionOptions(Array.from({ length: topic.partitions }, (_, i) => i));
  const show = (start: string) => {
    const target = recordsHref(topic.name, queryOf({ ...values, partition, start }));
    discard();
    if (target === location.hash) onSame();
    else go(target);
  };
  const submit = (event: Event) => {
    event.preventDefault();
    show(values.start);
  };
  return (
    <form class="seek" onSubmit={submit}>
      <Field
        label="Partition"
        options={needsPartition(topic, values) ? partitions : [["", "All"], ...partitions]}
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
      {values.start === "offset" && (
        <Field label={seekLabels.offset} type="number" min={0} required {...bind("offset")} />
      )}
      {values.start === "time" && (
        <Field label={seekLabels.from} placeholder="-15m or 2026-03-04T10:00:00Z" required {...bind("time")} />
      )}
      <button type="submit" class="primary">
        Show
      </button>
      {seek.start !== "live" && (
        <button type="button" class="apart" onClick={() => show("live")}>
          Live tail
        </button>
      )}
    </form>
  );
}
