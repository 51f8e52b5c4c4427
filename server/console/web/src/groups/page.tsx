import { call, groupPath, serverNowMs } from "../api";
import { age, clip, count, describePartitions, largest } from "../format";
import { useLoad } from "../load";
import { href, recordsHref } from "../route";
import type { Group } from "../types";
import { DeleteCard } from "../ui/delete";
import { Await } from "../ui/feedback";
import { Badge, Card, Heading, Meter, Stats } from "../ui/layout";
import { type Column, Table } from "../ui/table";
import { LagChart, recordLag } from "./lag";
import { GroupBadges, StateBadge } from "./list";
import { ResetCard } from "./reset";

type Member = Group["members"][number];

function Members({ members, readAtMs }: { members: Member[]; readAtMs: number }) {
  if (members.length === 0)
    return <p class="card-body muted">Nobody is reading. A member joins with its first poll, by HTTP or Kafka.</p>;
  const columns: Column<Member>[] = [
    { title: "Member", class: "name", cell: (member) => member.name },
    {
      title: "Partitions",
      class: "name",
      cell: (member) => clip(describePartitions(member.assignment), 200) || <span class="muted">spare</span>,
    },
    {
      title: "Last seen",
      class: "number",
      cell: ({ last_seen }) => <span title={last_seen}>{age((readAtMs - Date.parse(last_seen)) / 1000)} ago</span>,
    },
  ];
  return <Table rows={members} columns={columns} id={(member) => member.name} pageSize={5} />;
}

function Progress({ partitions }: { partitions: Group["partitions"] }) {
  if (partitions.length === 0) return <p class="card-body muted">This group reads no topic.</p>;
  const worst = largest(partitions.map((partition) => partition.lag));
  const none = <span class="muted">–</span>;
  const columns: Column<Group["partitions"][number]>[] = [
    {
      title: "Partition",
      class: "name",
      cell: ({ topic, partition, log_end_offset, lag }) => (
        <a
          href={recordsHref(topic, { partition, offset: log_end_offset - lag })}
          title="The records that this group reads next"
        >
          {topic} / {partition}
        </a>
      ),
    },
    {
      title: "Lag",
      class: "bar",
      rank: ({ lag, unavailable }) => (unavailable ? worst + 1 : lag),
      cell: ({ lag, unavailable }) =>
        unavailable ? <Badge tone="bad">offline</Badge> : <Meter value={lag} of={worst} label={count(lag)} />,
    },
    {
      title: "Behind by",
      class: "number",
      rank: (row) => row.lag_seconds ?? 0,
      cell: (row) => (row.lag_seconds ? age(row.lag_seconds) : none),
    },
    { title: "Committed", class: "number extra", cell: (row) => row.committed_offset ?? none },
    { title: "End", class: "number extra", cell: (row) => (row.unavailable ? none : row.log_end_offset) },
    { title: "Member", class: "name extra", cell: (row) => row.member ?? none },
  ];
  return (
    <Table rows={partitions} columns={columns} id={(row) => `${row.topic}/${row.partition}`} pageSize={25} sort="Lag" />
  );
}

export function GroupPage({ name }: { name: string }) {
  const load = async (signal: AbortSignal) => {
    const group = await call<Group>(groupPath(name), { query: { partial: "true" }, signal });
    return { group, history: recordLag(name, group.lag), readAtMs: serverNowMs() };
  };
  const watched = useLoad(name, load, { everyMs: 2000 });
  return (
    <>
      <Heading
        title={name}
        parent={{ label: "Groups", href: href(["groups"]) }}
        badges={
          watched.data && (
            <>
              <StateBadge state={watched.data.group.state} />
              <GroupBadges group={watched.data.group} />
            </>
          )
        }
      />
      <Await loaded={watched}>
        {({ group, history, readAtMs }) => (
          <>
            <Stats
              items={{
                Lag: count(group.lag),
                "Behind by": age(largest(group.partitions.map((row) => row.lag_seconds ?? 0))),
                Members: count(group.members.length),
                Partitions: count(group.partitions.length),
              }}
            />
            <div class="pair">
              <Card title="Lag over time" note="Sampled while this page is open.">
                <LagChart history={history} />
              </Card>
              <Card
                title="Members"
                note={
                  group.kafka
                    ? "Kafka clients, which assign the partitions among themselves."
                    : "Each partition has one owner."
                }
              >
                <Members members={group.members} readAtMs={readAtMs} />
              </Card>
            </div>
            <Card title="Progress">
              <Progress partitions={group.partitions} />
            </Card>
            {group.partitions.length > 0 && <ResetCard group={group} onReset={watched.reload} />}
            <DeleteCard
              noun="group"
              name={name}
              consequence="Its commits are removed for good. Its members must leave first."
              path={groupPath(name)}
              exit={href(["groups"])}
            />
          </>
        )}
      </Await>
    </>
  );
}
