import { call } from "../api";
import { count, sum } from "../format";
import { type Listing, listTopics } from "../listing";
import { type Loaded, useLoad } from "../load";
import { offlineIn, shortIn } from "../topics/health";
import { NoTopics } from "../topics/list";
import type { Cluster, ClusterNode, TopicSummary } from "../types";
import { Await, Notice } from "../ui/feedback";
import { Badge, Card, Heading, Stats, type Tone } from "../ui/layout";
import { type Column, Table } from "../ui/table";
import { findingsOf } from "./findings";
import { Placement } from "./placement";

const stateTones: Record<string, Tone> = { up: "good", down: "bad" };

function Nodes({ cluster, stale }: { cluster: Cluster; stale: boolean }) {
  const columns: Column<ClusterNode>[] = [
    {
      title: "Node",
      cell: ({ id }) => (
        <>
          {id} {id === cluster.self && <Badge>this one</Badge>}
        </>
      ),
    },
    { title: "Address", class: "name extra", cell: ({ url }) => <code>{url}</code> },
    { title: "Version", class: "name extra", cell: ({ version }) => version ?? <span class="muted">unknown</span> },
    {
      title: "State",
      class: "number",
      cell: ({ state }) => (stale ? <Badge>unknown</Badge> : <Badge tone={stateTones[state] ?? "hot"}>{state}</Badge>),
    },
  ];
  const downFirst = cluster.nodes.toSorted((a, b) => Number(b.state === "down") - Number(a.state === "down"));
  return (
    <Card title="Nodes" note={`Cluster ${cluster.id}, at cluster version ${cluster.cluster_version ?? 1}.`}>
      <Table rows={downFirst} columns={columns} id={(node) => node.id} />
    </Card>
  );
}

/** `listing` is absent while the state of the partitions is not known. */
function Health({ cluster, listing, stale }: { cluster: Cluster; listing?: Listing<TopicSummary>; stale: boolean }) {
  const findings = findingsOf(cluster, listing?.items ?? []);
  if (findings.length === 0 && (stale || !listing)) return null;
  if (findings.length === 0) {
    const partial = listing?.limited || listing?.truncated;
    return (
      <Notice tone="good" title="Nothing is wrong">
        Every node is up, and every partition {partial && "of the topics below "}has a leader and all its copies.
      </Notice>
    );
  }
  return (
    <Card title="What is wrong">
      <ul class="findings card-body" aria-live="polite">
        {findings.map(({ tone, title, advice }) => (
          <li key={title} class={tone}>
            <strong>{title}</strong> {advice}
          </li>
        ))}
      </ul>
    </Card>
  );
}

interface OverviewProps {
  cluster: Cluster;
  stale: boolean;
  topics: Loaded<Listing<TopicSummary>>;
}

function Overview({ cluster, stale, topics }: OverviewProps) {
  // Old figures may stand among others that are dimmed, but not among fresh ones.
  const current = topics.stale && !stale ? undefined : topics.data;
  const total = (countIn: (topic: TopicSummary) => number) => (current ? count(sum(current.items.map(countIn))) : "…");
  const up = cluster.nodes.filter((node) => node.state !== "down").length;
  return (
    <>
      <Health cluster={cluster} listing={current} stale={stale} />
      <Stats
        items={{
          "Nodes up": `${stale ? "…" : up} of ${cluster.nodes.length}`,
          Partitions: total((topic) => topic.partitions),
          Offline: total(offlineIn),
          "Short of a copy": total(shortIn),
        }}
      />
      <Nodes cluster={cluster} stale={stale} />
      <Await loaded={topics}>
        {(listing) =>
          listing.items.length === 0 ? (
            <NoTopics limited={listing.limited} />
          ) : (
            <Placement listing={listing} nodes={cluster.nodes} />
          )
        }
      </Await>
    </>
  );
}

export function ClusterPage() {
  // Apart, because a node lists the nodes even when it has no majority to list the topics.
  const loaded = useLoad("cluster", (signal) => call<Cluster>("cluster", { signal }), { everyMs: 2000 });
  const topics = useLoad("topics", listTopics, { everyMs: 3000 });
  return (
    <>
      <Heading title="Cluster" />
      <Await loaded={loaded}>{(cluster) => <Overview cluster={cluster} stale={loaded.stale} topics={topics} />}</Await>
    </>
  );
}
