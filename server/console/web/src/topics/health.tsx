// A partition is offline when it has no leader, and short when it has one but lacks a copy.
import { count } from "../format";
import type { PartitionState, TopicSummary } from "../types";
import { Badge } from "../ui/layout";

export const offlineIn = (topic: TopicSummary) => topic.offline_partitions ?? 0;
export const shortIn = (topic: TopicSummary) => topic.under_replicated_partitions ?? 0;

/** Offline first, then short, and otherwise in the order given. */
export const worstTopicsFirst = (topics: TopicSummary[]) =>
  topics.toSorted((a, b) => offlineIn(b) - offlineIn(a) || shortIn(b) - shortIn(a));

export const isOffline = (state: PartitionState) => state.leader === undefined;

/** The nodes whose copy is not up to date. Only a leader knows. */
export const nodesBehind = (state: PartitionState) =>
  isOffline(state) ? [] : state.replicas.filter((node) => !state.in_sync.includes(node));

export const worstPartitionsFirst = (states: PartitionState[]) =>
  states.toSorted(
    (a, b) => Number(isOffline(b)) - Number(isOffline(a)) || nodesBehind(b).length - nodesBehind(a).length,
  );

export function HealthBadges({ topic }: { topic: TopicSummary }) {
  return (
    <>
      {offlineIn(topic) > 0 && <Badge tone="bad">{count(offlineIn(topic))} offline</Badge>}{" "}
      {shortIn(topic) > 0 && <Badge tone="hot">{count(shortIn(topic))} short of a copy</Badge>}
    </>
  );
}
