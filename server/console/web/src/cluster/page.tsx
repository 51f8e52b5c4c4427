import { call, listTopics, topicPath } from "../api";
import { count, sum } from "../format";
import { useLoad } from "../hooks";
import { href } from "../route";
import { NoTopics } from "../topics/list";
import type { Cluster, PartitionState, Topic, TopicSummary } from "../types";
import { Await } from "../ui/feedback";
import { Filtered } from "../ui/filter";
import { Badge, Card, Heading, Stats } from "../ui/layout";
import { type Column, Table, usePage } from "../ui/table";

type ClusterNode = Cluster["nodes"][number];

const topicsPerPage = 10;
const maxChips = 48;

const roles = ["behind", "leader", "follower"] as const;

function roleOf(state: PartitionState, node: number): (typeof roles)[number] {
  if (state.leader === node) return "leader";
  return state.in_sync.includes(node) ? "follower" : "behind";
}

function Chips({ topic, node }: { topic: Topic; node: number }) {
  const held = (topic.partition_states ?? []).filter((state) => state.replicas.includes(node));
  // When not all fit, the ones in trouble must not be the ones left out.
  if (held.length > maxChips) held.sort((a, b) => roles.indexOf(roleOf(a, node)) - roles.indexOf(roleOf(b, node)));
  return (
    <div class="chips">
      {held.slice(0, maxChips).map((state) => (
        <span
          key={state.partition}
          class={`chip ${roleOf(state, node)}`}
          role="img"
          aria-label={`Partition ${state.partition}: ${roleOf(state, node)}`}
        >
          {state.partition}
        </span>
      ))}
      {held.length > maxChips && <span class="muted">and {count(held.length - maxChips)} more</span>}
    </div>
  );
}

/** Placement takes a request for each topic, so only the page on show is read. */
function Placement({ topics, nodes }: { topics: TopicSummary[]; nodes: ClusterNode[] }) {
  const { shown, pager } = usePage(topics, topicsPerPage);
  const load = (signal: AbortSignal) => Promise.all(shown.map(({ name }) => call<Topic>(topicPath(name), { signal })));
  const details = useLoad(shown.map((topic) => topic.id).join(), load, 5000);
  const columns: Column<Topic>[] = [
    { title: "Topic", class: "name", cell: ({ name }) => <a href={href(["topics", name])}>{name}</a> },
    ...nodes.map(({ id }) => ({ title: `Node ${id}`, cell: (topic: Topic) => <Chips topic={topic} node={id} /> })),
  ];
  return (
    <>
      <Await loaded={details}>{(rows) => <Table rows={rows} columns={columns} id={(topic) => topic.id} />}</Await>
      {pager}
    </>
  );
}

function Nodes({ cluster }: { cluster: Cluster }) {
  const columns: Column<ClusterNode>[] = [
    {
      title: "Node",
      cell: ({ id }) => (
        <>
          {id} {id === cluster.self && <Badge>this one</Badge>}
        </>
      ),
    },
    { title: "Address", class: "name", cell: ({ url }) => <code>{url}</code> },
    {
      title: "State",
      class: "number",
      cell: ({ state }) => <Badge tone={state === "up" ? "good" : "bad"}>{state}</Badge>,
    },
  ];
  return <Table rows={cluster.nodes} columns={columns} id={(node) => node.id} />;
}

const legend = (
  <span class="chips">
    <span class="chip leader">leader</span>
    <span class="chip follower">follower in sync</span>
    <span class="chip behind">behind</span>
  </span>
);

export function ClusterPage() {
  const loaded = useLoad("cluster", (signal) => call<Cluster>("cluster", { signal }), 3000);
  const topics = useLoad("topics", listTopics, 10_000);
  return (
    <>
      <Heading title="Cluster" />
      <Await loaded={loaded}>
        {(cluster) => (
          <>
            <Stats
              items={{
                "Nodes up": `${cluster.nodes.filter((node) => node.state === "up").length} of ${cluster.nodes.length}`,
                Topics: topics.data ? count(topics.data.items.length) : "…",
                Partitions: topics.data ? count(sum(topics.data.items.map((topic) => topic.partitions))) : "…",
                Version: cluster.version,
              }}
            />
            <Card title="Nodes" note={`Cluster ${cluster.id}`}>
              <Nodes cluster={cluster} />
            </Card>
            <Await loaded={topics}>
              {(listing) =>
                listing.items.length === 0 ? (
                  <NoTopics />
                ) : (
                  <Filtered title="Replica placement" noun="topic" note={legend} listing={listing}>
                    {(matches) => <Placement topics={matches} nodes={cluster.nodes} />}
                  </Filtered>
                )
              }
            </Await>
          </>
        )}
      </Await>
    </>
  );
}
