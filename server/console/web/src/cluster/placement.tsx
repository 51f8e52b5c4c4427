import { call, topicPath } from "../api";
import { count } from "../format";
import type { Listing } from "../listing";
import { useLoad } from "../load";
import { href } from "../route";
import { HealthBadges, isOffline, worstPartitionsFirst, worstTopicsFirst } from "../topics/health";
import type { ClusterNode, PartitionState, Topic, TopicSummary } from "../types";
import { Await } from "../ui/feedback";
import { Filtered } from "../ui/filter";
import { type Column, Table, usePage } from "../ui/table";
import { Scope } from "../view";

const topicsPerPage = 10;
const maxChips = 48;

function roleOf(state: PartitionState, node: number): string {
  if (isOffline(state)) return "offline";
  if (state.leader === node) return "leader";
  return state.in_sync.includes(node) ? "follower" : "behind";
}

function Chips({ topic, node }: { topic: Topic; node: number }) {
  const held = worstPartitionsFirst(topic.partition_states ?? []).filter((state) => state.replicas.includes(node));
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
function PlacementPage({ topics, nodes }: { topics: TopicSummary[]; nodes: ClusterNode[] }) {
  const { shown, pager } = usePage(worstTopicsFirst(topics), topicsPerPage);
  const load = (signal: AbortSignal) => Promise.all(shown.map(({ name }) => call<Topic>(topicPath(name), { signal })));
  const details = useLoad("placement", load, { everyMs: 5000, revision: shown.map((topic) => topic.id).join() });
  const columns: Column<Topic>[] = [
    {
      title: "Topic",
      class: "name",
      cell: (topic) => (
        <>
          <a href={href(["topics", topic.name])}>{topic.name}</a> <HealthBadges topic={topic} />
        </>
      ),
    },
    ...nodes.map(({ id }) => ({
      title: `Node ${id}`,
      class: "extra",
      cell: (topic: Topic) => <Chips topic={topic} node={id} />,
    })),
  ];
  return (
    <>
      {/* The table has every row of the page, so it must not follow the page number too. */}
      <Scope name="table">
        <Await loaded={details}>{(rows) => <Table rows={rows} columns={columns} id={(topic) => topic.id} />}</Await>
      </Scope>
      {pager}
    </>
  );
}

const legend = (
  <span class="chips">
    <span class="chip leader">leader</span>
    <span class="chip follower">follower in sync</span>
    <span class="chip behind">behind</span>
    <span class="chip offline">offline</span>
  </span>
);

export function Placement({ listing, nodes }: { listing: Listing<TopicSummary>; nodes: ClusterNode[] }) {
  return (
    <Filtered title="Replica placement" noun="topic" note={legend} listing={listing}>
      {(matches) => <PlacementPage topics={matches} nodes={nodes} />}
    </Filtered>
  );
}
