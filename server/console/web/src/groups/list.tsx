import { count, largest, sum } from "../format";
import { type Listing, listGroups } from "../listing";
import { useLoad } from "../load";
import { href } from "../route";
import type { GroupList } from "../types";
import { Curl } from "../ui/copy";
import { Await, Empty, NoneVisible } from "../ui/feedback";
import { Filtered } from "../ui/filter";
import { Badge, Heading, Meter, Stats } from "../ui/layout";
import { type Column, Table } from "../ui/table";

type GroupSummary = GroupList["groups"][number];

export function StateBadge({ state }: { state: string }) {
  if (state === "stable") return <Badge tone="good">{state}</Badge>;
  return <Badge tone={state === "rebalancing" ? "hot" : "plain"}>{state}</Badge>;
}

export function GroupBadges({ group }: { group: GroupSummary }) {
  const offline = group.unavailable_partitions ?? 0;
  return (
    <>
      {group.kafka && <Badge>Kafka</Badge>}{" "}
      {offline > 0 && <Badge tone="bad">{count(offline)} offline, lag unknown</Badge>}
    </>
  );
}

function Groups({ listing }: { listing: Listing<GroupSummary> }) {
  const worst = largest(listing.items.map((group) => group.lag));
  const columns: Column<GroupSummary>[] = [
    {
      title: "Name",
      class: "name",
      cell: (group) => (
        <>
          <a href={href(["groups", group.name])}>{group.name}</a> <GroupBadges group={group} />
        </>
      ),
    },
    {
      title: "Lag",
      class: "bar",
      // The lag of an offline partition is not known, and may be the worst.
      rank: (group) => (group.unavailable_partitions ? worst + 1 : 0) + group.lag,
      cell: ({ lag }) => <Meter value={lag} of={worst} label={count(lag)} />,
    },
    { title: "Members", class: "number extra", cell: ({ members }) => members.length },
    { title: "State", class: "number", cell: ({ state }) => <StateBadge state={state} /> },
  ];
  const groups = listing.items;
  return (
    <>
      <Stats
        items={{
          Groups: count(groups.length),
          Members: count(sum(groups.map((group) => group.members.length))),
          "Total lag": count(sum(groups.map((group) => group.lag))),
          Rebalancing: count(groups.filter((group) => group.state === "rebalancing").length),
        }}
      />
      <Filtered
        title="All groups"
        noun="group"
        note="Lag is the number of records that a group has yet to commit."
        listing={listing}
      >
        {(matches) => <Table rows={matches} columns={columns} id={(group) => group.name} sort="Lag" />}
      </Filtered>
    </>
  );
}

function NoGroups({ limited }: { limited: boolean }) {
  if (limited) return <NoneVisible noun="group" grant="“group”" />;
  return (
    <section class="card">
      <Empty title="No consumer groups yet">
        <p>
          A group shares a topic’s partitions among its members and remembers how far they have read. The first poll
          creates it:
        </p>
        <Curl path="groups/billing/members/worker-1/poll" body='{"topics":["orders"]}' />
      </Empty>
    </section>
  );
}

export function GroupsPage() {
  const groups = useLoad("groups", listGroups, { everyMs: 3000 });
  return (
    <>
      <Heading title="Consumer groups" />
      <Await loaded={groups}>
        {(listing) =>
          listing.items.length > 0 ? <Groups listing={listing} /> : <NoGroups limited={listing.limited} />
        }
      </Await>
    </>
  );
}
