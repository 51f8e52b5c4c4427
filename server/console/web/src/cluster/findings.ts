// What is wrong with a cluster, worst first.
import { clip, plural, sum } from "../format";
import { offlineIn, shortIn } from "../topics/health";
import type { Cluster, TopicSummary } from "../types";

export interface Finding {
  tone: "bad" | "hot";
  title: string;
  advice: string;
}

const nodesAre = (ids: number[]) => (ids.length === 1 ? `Node ${ids[0]} is` : `Nodes ${ids.join(", ")} are`);

export function findingsOf({ nodes, self }: Cluster, topics: TopicSummary[]): Finding[] {
  const inState = (state: string) => nodes.filter((node) => node.state === state).map((node) => node.id);
  const named = (countIn: (topic: TopicSummary) => number) => {
    const names = topics.filter((topic) => countIn(topic) > 0).map((topic) => topic.name);
    return clip(names.join(", "), 120);
  };
  const down = inState("down");
  const leaving = inState("leaving");
  const offline = sum(topics.map(offlineIn));
  const short = sum(topics.map(shortIn));
  const versions = [...new Set(nodes.flatMap((node) => node.version ?? []))];

  const findings: (Finding | false)[] = [
    2 * down.length >= nodes.length && {
      tone: "bad",
      title: `Node ${self} cannot reach a majority`,
      advice: "It serves no reads or writes until more than half of the nodes are up and can reach each other.",
    },
    offline > 0 && {
      tone: "bad",
      title: `${plural(offline, "partition")} offline`,
      advice: `In ${named(offlineIn)}. With no leader, a partition can be neither read nor written until most of its replicas are up.`,
    },
    down.length > 0 && {
      tone: "bad",
      title: `${nodesAre(down)} down`,
      advice: "Start a node again, or add another and remove it. Brock moves no replicas off a dead node by itself.",
    },
    short > 0 && {
      tone: "hot",
      title: `${plural(short, "partition")} short of a copy`,
      advice: `In ${named(shortIn)}. A short partition works, but another failure may take it offline.`,
    },
    leaving.length > 0 && {
      tone: "hot",
      title: `${nodesAre(leaving)} leaving`,
      advice: "Keep a leaving node running until its replicas have moved, and it is gone from this page.",
    },
    versions.length > 1 && {
      tone: "hot",
      title: `The nodes run ${versions.length} versions`,
      advice:
        "Finish the upgrade, one node at a time. The cluster version rises once every node can read the next one.",
    },
  ];
  return findings.filter((finding) => finding !== false);
}
