// Which records are meant. A seek is the URL's query and the form that writes it; paging adds `before` or `after`.
import type { Query } from "../api";
import { go, recordsHref } from "../route";
import type { Topic } from "../types";
import { Field, partitionOptions } from "../ui/form";
import { useForm } from "../view";

/** Named as the API names them, in the URL too. */
const filterNames = ["key", "key_base64", "contains", "match"] as const;

export type Seek = Record<"partition" | "start" | "offset" | "time" | "until" | (typeof filterNames)[number], string>;

/** What the form calls the API's parameters. */
export const seekLabels = {
  from: "Time (UTC)",
  offset: "Offset",
  until: "Until (UTC)",
  key: "Key",
  key_base64: "Key, in base64",
  contains: "Value contains",
  match: "JSON match",
};

export function seekOf(query: URLSearchParams): Seek {
  const given = (name: string) => query.get(name) ?? "";
  const from = query.get("from");
  let start = "newest";
  if (from !== null) start = from === "earliest" ? "oldest" : "time";
  if (query.has("offset")) start = "offset";
  if (query.has("live")) start = "live";
  return {
    partition: given("partition"),
    start,
    offset: given("offset"),
    time: start === "time" ? given("from") : "",
    until: given("until"),
    key: given("key"),
    key_base64: given("key_base64"),
    contains: given("contains"),
    match: given("match"),
  };
}

/** The filters that are set, if any is. */
export function filterOf(seek: Seek): Query | undefined {
  const set = filterNames.filter((name) => seek[name] !== "");
  return set.length > 0 ? Object.fromEntries(set.map((name) => [name, seek[name]])) : undefined;
}

/** Where the read starts and ends. */
export function rangeOf(seek: Seek): Query {
  if (seek.start === "live") return { live: 1 };
  const starts: Record<string, Query> = {
    oldest: { from: "earliest" },
    offset: { offset: seek.offset },
    time: { from: seek.time.trim() },
  };
  return { ...starts[seek.start], until: seek.until.trim() || undefined };
}

/** The inverse of seekOf. */
export const queryOf = (seek: Seek): Query => ({
  partition: seek.partition || undefined,
  ...rangeOf(seek),
  ...filterOf(seek),
});

export const isSearch = (seek: Seek) => seek.start !== "live" && (filterOf(seek) !== undefined || seek.until !== "");

/** An offset means something only within one partition. */
const needsPartition = (topic: Topic, seek: Seek) => seek.start === "offset" || topic.partitions === 1;

export const partitionOf = (topic: Topic, seek: Seek) => seek.partition || (needsPartition(topic, seek) ? "0" : "");

const starts: [string, string][] = [
  ["newest", "Newest"],
  ["oldest", "Oldest"],
  ["offset", "An offset"],
  ["time", "A time"],
  ["live", "The end, live"],
];

const timeExample = "-15m or 2026-03-04T10:00:00Z";

export function SeekForm({ topic, seek, onSame }: { topic: Topic; seek: Seek; onSame: () => void }) {
  const { values, bind, discard } = useForm(`seek ${JSON.stringify(seek)}`, seek);
  const partition = partitionOf(topic, values);
  const partitions = partitionOptions(Array.from({ length: topic.partitions }, (_, i) => i));
  // The API searches only forwards.
  const searches = isSearch(values);
  const start = searches && values.start === "newest" ? "oldest" : values.start;
  // A key that is bytes comes from a record's link.
  const keyField = seek.key_base64 ? "key_base64" : "key";
  const show = (start: string) => {
    const target = recordsHref(topic.name, queryOf({ ...values, partition, start }));
    discard();
    if (target === location.hash) onSame();
    else go(target);
  };
  const submit = (event: Event) => {
    event.preventDefault();
    show(start);
  };
  return (
    <form class="seek" onSubmit={submit}>
      <div class="filters">
        <Field label={seekLabels[keyField]} {...bind(keyField)} />
        <Field label={seekLabels.contains} {...bind("contains")} />
        <Field label={seekLabels.match} placeholder='{"status":"paid"}' {...bind("match")} />
      </div>
      <Field
        label="Partition"
        options={needsPartition(topic, values) ? partitions : [["", "All"], ...partitions]}
        {...bind("partition")}
        value={partition}
      />
      <Field label="Start at" options={searches ? starts.slice(1) : starts} {...bind("start")} value={start} />
      {start === "offset" && <Field label={seekLabels.offset} type="number" min={0} required {...bind("offset")} />}
      {start === "time" && <Field label={seekLabels.from} placeholder={timeExample} required {...bind("time")} />}
      {start !== "live" && <Field label={seekLabels.until} placeholder={timeExample} {...bind("until")} />}
      <button type="submit" class="primary">
        {searches ? "Search" : "Show"}
      </button>
      {seek.start !== "live" && (
        <button type="button" class="apart" onClick={() => show("live")}>
          Live tail
        </button>
      )}
    </form>
  );
}
