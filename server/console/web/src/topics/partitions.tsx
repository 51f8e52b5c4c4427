import { bytes, count, largest } from "../format";
import { href, recordsHref } from "../route";
import type { PartitionState, Topic } from "../types";
import { Notice } from "../ui/feedback";
import { Badge, Card, Meter } from "../ui/layout";
import { type Column, Table } from "../ui/table";
import { isOffline, nodesBehind, offlineIn, worstPartitionsFirst } from "./health";

function Replicas({ state }: { state: PartitionState }) {
  const behind = nodesBehind(state);
  return (
    <>
      {state.replicas.join(", ")}{" "}
      {behind.length > 0 && (
        <Badge tone="hot">
          {behind.length > 1 ? "nodes" : "node"} {behind.join(", ")} behind
        </Badge>
      )}
    </>
  );
}

/** An offline partition reports zeros, which are not its figures. */
const ifOnline = (cell: Column<PartitionState>["cell"]) => (state: PartitionState) =>
  isOffline(state) ? <span class="muted">unknown</span> : cell(state);

export function PartitionsTab({ topic }: { topic: Topic }) {
  const states = worstPartitionsFirst(topic.partition_states ?? []);
  const allOnline = offlineIn(topic) === 0;
  const deepest = largest(states.map((state) => state.message_count));
  const hot = topic.skew.skewed && allOnline ? topic.skew.hot_partition : undefined;
  const columns: Column<PartitionState>[] = [
    {
      title: "Partition",
      cell: ({ partition }) => (
        <>
          <a href={recordsHref(topic.name, { partition })} aria-label={`Records of partition ${partition}`}>
            {partition}
          </a>{" "}
          {partition === hot && <Badge tone="hot">hot</Badge>}
        </>
      ),
    },
    {
      title: "Depth",
      class: "bar",
      rank: (state) => state.message_count,
      cell: ifOnline(({ message_count: depth, partition }) => (
        <Meter value={depth} of={deepest} hot={partition === hot} label={count(depth)} />
      )),
    },
    { title: "Start", class: "number extra", cell: ifOnline((state) => state.log_start_offset) },
    { title: "End", class: "number extra", cell: ifOnline((state) => state.log_end_offset) },
    {
      title: "Size",
      class: "number extra",
      rank: (state) => state.size_bytes,
      cell: ifOnline((state) => bytes(state.size_bytes)),
    },
    { title: "Leader", class: "number", cell: (state) => state.leader || <Badge tone="bad">offline</Badge> },
    { title: "Replicas", class: "number extra", cell: (state) => <Replicas state={state} /> },
  ];
  return (
    <>
      {hot !== undefined && (
        <Notice tone="hot" title={`Partition ${hot} is hot`}>
          It holds {topic.skew.ratio.toFixed(2)} times the average depth, so its consumer does more than its share.{" "}
          <a href={href(["topics", topic.name, "skew"])}>See why</a>
        </Notice>
      )}
      {topic.message_count === 0 && allOnline && (
        <Notice tone="plain" title="This topic holds no records">
          <a href={href(["topics", topic.name, "produce"])}>Produce one</a> to see where it lands.
        </Notice>
      )}
      <Card title="Partitions" note="Depth is the end offset less the start offset.">
        <Table rows={states} columns={columns} id={(state) => state.partition} />
      </Card>
    </>
  );
}
