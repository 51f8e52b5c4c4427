import { useRef } from "preact/hooks";
import { call, topicPath } from "../api";
import { bytes, count, rate, sum } from "../format";
import { useLoad } from "../hooks";
import { RecordsTab } from "../records/browser";
import { ProduceTab } from "../records/produce";
import { href } from "../route";
import type { Topic } from "../types";
import { Await } from "../ui/feedback";
import { Badge, Heading, Links, Stats } from "../ui/layout";
import { PartitionsTab } from "./partitions";
import { SettingsTab } from "./settings";
import { SkewTab } from "./skew";

const tabs = ["Partitions", "Records", "Produce", "Skew", "Settings"];
const rateSamples = 5;

interface WatchedTopic {
  topic: Topic;
  /** Unknown until the second look. */
  recordsPerSecond?: number;
}

function useTopic(name: string) {
  const samples = useRef<{ id: string; atMs: number; written: number }[]>([]);
  const load = async (signal: AbortSignal): Promise<WatchedTopic> => {
    const topic = await call<Topic>(topicPath(name), { signal });
    const written = sum(topic.partition_states?.map((state) => state.log_end_offset) ?? []);
    const now = { id: topic.id, atMs: performance.now(), written };
    // A partition that no node reports on for the moment would read as a fall, and then as a burst.
    const earlier = samples.current.filter((sample) => sample.id === now.id && sample.written <= written);
    samples.current = [...earlier, now].slice(-rateSamples);
    const [first] = earlier;
    return { topic, recordsPerSecond: first && (1000 * (written - first.written)) / (now.atMs - first.atMs) };
  };
  return useLoad(name, load, 2000);
}

export function TopicPage({ name, tab, query }: { name: string; tab: string; query: URLSearchParams }) {
  const watched = useTopic(name);
  const links = Object.fromEntries(tabs.map((label) => [label, href(["topics", name, label.toLowerCase()])]));
  const content = (topic: Topic) => {
    if (tab === "records") return <RecordsTab topic={topic} query={query} />;
    if (tab === "produce") return <ProduceTab topic={topic} />;
    if (tab === "skew") return <SkewTab topic={topic} />;
    if (tab === "settings") return <SettingsTab key={topic.id} topic={topic} onChange={watched.reload} />;
    return <PartitionsTab topic={topic} />;
  };
  return (
    <>
      <Heading
        title={name}
        parent={{ label: "Topics", href: href(["topics"]) }}
        badges={watched.data?.topic.compact && <Badge>compacted</Badge>}
      />
      <Await loaded={watched}>
        {({ topic, recordsPerSecond }) => (
          <>
            <Stats
              items={{
                Records: count(topic.message_count),
                Size: bytes(topic.size_bytes),
                Partitions: count(topic.partitions),
                Incoming: recordsPerSecond === undefined ? "…" : rate(recordsPerSecond),
              }}
            />
            <Links label="Topic" links={links} current={tab} />
            {content(topic)}
          </>
        )}
      </Await>
    </>
  );
}
