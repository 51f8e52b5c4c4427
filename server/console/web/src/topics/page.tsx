import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { send, topicPath } from "../api";
import { bytes, count, plural, rate, sum } from "../format";
import { useLoad } from "../load";
import { RecordsTab } from "../records/browser";
import { ProduceTab } from "../records/produce";
import { href } from "../route";
import type { Topic } from "../types";
import { Await, Notice } from "../ui/feedback";
import { Badge, Heading, Links, Stats } from "../ui/layout";
import { useViewState } from "../view";
import { parseTopic } from "./fields";
import { HealthBadges, offlineIn } from "./health";
import { PartitionsTab } from "./partitions";
import { SettingsTab } from "./settings";
import { SkewTab } from "./skew";

interface TabProps {
  topic: Topic;
  query: URLSearchParams;
  onChange: (changed: Topic) => void;
}

/** A tab's route is its label in lower case. */
const tabs: [label: string, Tab: (props: TabProps) => ComponentChildren][] = [
  ["Partitions", PartitionsTab],
  ["Records", RecordsTab],
  ["Produce", ProduceTab],
  ["Skew", SkewTab],
  ["Settings", SettingsTab],
];

const rateSamples = 6;

interface WatchedTopic {
  topic: Topic;
  /** The sum of its end offsets at the last few looks. */
  samples: { atMs: number; written: number }[];
}

async function watch(name: string, last: WatchedTopic | undefined, signal: AbortSignal): Promise<WatchedTopic> {
  const topic = parseTopic((await send(topicPath(name), { signal })).text);
  // A partition that no node reports on would read as a fall, and then as a burst.
  if (offlineIn(topic) > 0) return { topic, samples: [] };
  const written = sum(topic.partition_states?.map((state) => state.log_end_offset) ?? []);
  const earlier = last?.topic.id === topic.id ? last.samples.filter((sample) => sample.written <= written) : [];
  return { topic, samples: [...earlier, { atMs: performance.now(), written }].slice(-rateSamples) };
}

function incoming({ samples }: WatchedTopic): string {
  const [first] = samples;
  const last = samples.at(-1);
  if (!first || !last || first === last) return "…";
  return rate((1000 * (last.written - first.written)) / (last.atMs - first.atMs));
}

/** The tabs' links, each of which leads back to the query that its tab last had. */
function useTabLinks(name: string, tab: string, query: URLSearchParams): Record<string, string> {
  const [queries, setQueries] = useViewState<Record<string, string>>("tab queries", {});
  const text = query.toString();
  useEffect(() => {
    if ((queries[tab] ?? "") !== text) setQueries((old) => ({ ...old, [tab]: text }));
  });
  const link = (path: string) => href(["topics", name, path], Object.fromEntries(new URLSearchParams(queries[path])));
  return Object.fromEntries(tabs.map(([label]) => [label, link(label.toLowerCase())]));
}

export function TopicPage({ name, tab = "partitions", query }: { name: string; tab?: string; query: URLSearchParams }) {
  const watched = useLoad<WatchedTopic>(name, (signal, last) => watch(name, last, signal), { everyMs: 2000 });
  const links = useTabLinks(name, tab, query);
  const Tab = tabs.find(([label]) => label.toLowerCase() === tab)?.[1] ?? PartitionsTab;
  const badges = watched.data && (
    <>
      {watched.data.topic.compact && <Badge>compacted</Badge>}
      {watched.data.topic.index_keys && <Badge>key index</Badge>}
      {watched.data.topic.schema !== undefined && <Badge>schema</Badge>}
      <HealthBadges topic={watched.data.topic} />
    </>
  );
  const show = ({ topic, samples }: WatchedTopic) => (
    <>
      {offlineIn(topic) > 0 && (
        <Notice tone="hot" title={`${plural(offlineIn(topic), "partition")} offline`}>
          A partition with no leader can be neither read nor written, and the totals leave it out.{" "}
          <a href={href(["cluster"])}>See the cluster</a>
        </Notice>
      )}
      <Stats
        items={{
          Records: count(topic.message_count),
          Size: bytes(topic.size_bytes),
          Partitions: count(topic.partitions),
          Incoming: incoming({ topic, samples }),
        }}
      />
      <Links label="Topic" links={links} current={tab} />
      <Tab topic={topic} query={query} onChange={(changed) => watched.reload({ topic: changed, samples })} />
    </>
  );
  return (
    <>
      <Heading title={name} parent={{ label: "Topics", href: href(["topics"]) }} badges={badges} />
      <Await loaded={watched}>{show}</Await>
    </>
  );
}
