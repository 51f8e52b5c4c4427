// The API's shapes. schema.d.ts is generated from openapi.yaml, so the type check fails if the two drift.
import type { paths } from "./schema";

type Answer<Path extends keyof paths, Method extends "get" | "post" | "patch" = "get"> = paths[Path][Method] extends {
  responses: { 200: { content: { "application/json": infer Body } } };
}
  ? Body
  : never;

export type TopicList = Answer<"/v1/topics">;
export type TopicSummary = TopicList["topics"][number];
export type Topic = Answer<"/v1/topics/{topic}">;
export type ChangedTopic = Answer<"/v1/topics/{topic}", "patch">;
export type PartitionState = Answer<"/v1/topics/{topic}/partitions/{partition}">;
export type SkewReport = Answer<"/v1/topics/{topic}/skew">;
export type TopicRecords = Answer<"/v1/topics/{topic}/records">;
export type PartitionRecords = Answer<"/v1/topics/{topic}/partitions/{partition}/records">;
export type Produced = Answer<"/v1/topics/{topic}/records", "post">;
export type GroupList = Answer<"/v1/groups">;
export type Group = Answer<"/v1/groups/{group}">;
export type Reset = Answer<"/v1/groups/{group}/reset", "post">;
export type QueueList = Answer<"/v1/queues">;
export type Queue = QueueList["queues"][number];
export type Redriven = Answer<"/v1/queues/{queue}/redrive", "post">;
export type HookList = Answer<"/v1/hooks">;
export type Hook = HookList["hooks"][number];
export type TransactionList = Answer<"/v1/transactions">;
export type Transaction = TransactionList["transactions"][number];
export type Cluster = Answer<"/v1/cluster">;
export type ClusterNode = Cluster["nodes"][number];
export type TokenList = Answer<"/v1/tokens">;
export type Token = TokenList["tokens"][number];
