import { bytes, count, largest, sum } from "../format";
import { type Listing, listTopics } from "../listing";
import { useLoad } from "../load";
import { href } from "../route";
import type { TopicSummary } from "../types";
import { Curl } from "../ui/copy";
import { Await, Empty, NoneVisible } from "../ui/feedback";
import { Filtered } from "../ui/filter";
import { Badge, Heading, Meter, Stats } from "../ui/layout";
import { type Column, Table } from "../ui/table";
import { HealthBadges, worstTopicsFirst } from "./health";

export function TopicsPage() {
  const topics = useLoad("topics", listTopics, { everyMs: 3000 });
  return (
    <>
      <Heading title="Topics">
        <a class="button primary" href={href(["new-topic"])}>
          New topic
        </a>
      </Heading>
      <Await loaded={topics}>
        {(listing) =>
          listing.items.length > 0 ? <Topics listing={listing} /> : <NoTopics limited={listing.limited} />
        }
      </Await>
    </>
  );
}

export function NoTopics({ limited }: { limited: boolean }) {
  if (limited) return <NoneVisible noun="topic" grant="“produce”, “consume” or “manage”" />;
  return (
    <section class="card">
      <Empty title="No topics yet">
        <p>
          A topic is a named log of records, split into partitions. <a href={href(["new-topic"])}>Create one here</a>,
          or from a terminal:
        </p>
        <Curl method="PUT" path="topics/orders" body='{"partitions":6}' />
      </Empty>
    </section>
  );
}

function Topics({ listing }: { listing: Listing<TopicSummary> }) {
  const topics = listing.items;
  const deepest = largest(topics.map((topic) => topic.message_count));
  const columns: Column<TopicSummary>[] = [
    {
      title: "Name",
      class: "name",
      cell: (topic) => (
        <>
          <a href={href(["topics", topic.name])}>{topic.name}</a> {topic.compact && <Badge>compacted</Badge>}{" "}
          <HealthBadges topic={topic} />
        </>
      ),
    },
    {
      title: "Records",
      class: "bar",
      rank: (topic) => topic.message_count,
      cell: ({ message_count: depth, skew }) => (
        <Meter value={depth} of={deepest} hot={skew.skewed} label={count(depth)} />
      ),
    },
    {
      title: "Skew",
      rank: (topic) => topic.skew.ratio,
      cell: ({ name, skew, message_count }) =>
        skew.skewed ? (
          <a href={href(["topics", name, "skew"])}>
            <Badge tone="hot">partition {skew.hot_partition} hot</Badge>
          </a>
        ) : (
          <span class="muted">{message_count > 0 ? `${skew.ratio.toFixed(2)}×` : "–"}</span>
        ),
    },
    {
      title: "Partitions",
      class: "number extra",
      rank: (topic) => topic.partitions,
      cell: (topic) => topic.partitions,
    },
    {
      title: "Size",
      class: "number extra",
      rank: (topic) => topic.size_bytes,
      cell: (topic) => bytes(topic.size_bytes),
    },
    { title: "Retention", class: "number extra", cell: (topic) => topic.retention_time },
  ];
  return (
    <>
      <Stats
        items={{
          Topics: count(topics.length),
          Records: count(sum(topics.map((topic) => topic.message_count))),
          Size: bytes(sum(topics.map((topic) => topic.size_bytes))),
          "Skewed topics": count(topics.filter((topic) => topic.skew.skewed).length),
        }}
      />
      <Filtered title="All topics" noun="topic" listing={listing}>
        {(matches) => <Table rows={worstTopicsFirst(matches)} columns={columns} id={(topic) => topic.name} />}
      </Filtered>
    </>
  );
}
