import { type Listing, listGroups } from "../api";
import { count, largest, plural, sum } from "../format";
import { useLoad } from "../hooks";
import { href } from "../route";
import type { GroupList } from "../types";
import { Await, Curl, Empty } from "../ui/feedback";
import { Filtered } from "../ui/filter";
import { Badge, Heading, Meter, Stats } from "../ui/layout";
import { type Column, Table } from "../ui/table";

type GroupSummary = GroupList["groups"][number];

export function StateBadge({ state }: { state: string }) {
  if (state === "stable") return <Badge tone="good">{state}</Badge>;
  return <Badge tone={state === "rebalancing" ? "hot" : "plain"}>{state}</Badge>;
}

/** Says that a group's lag leaves some partitions out. */
export function UnavailableBadge({ group }: { group: GroupSummary }) {
  if (!group.unavailable_partitions) return null;
  return <Badge tone="bad">{plural(group.unavailable_partitions, "partition")} offline</Badge>;
}

function Groups({ listing }: { listing: Listing<GroupSummary> }) {
  const worst = largest(listing.items.map((group) => group.lag));
  const columns: Column<GroupSummary>[] = [
    { title: "Name", class: "name", cell: ({ name }) => <a href={href(["groups", name])}>{name}</a> },
    {
      title: "Lag",
      class: "bar",
      rank: ({ lag }) => lag,
      cell: ({ lag }) => <Meter value={lag} of={worst} label={count(lag)} />,
    },
    { title: "Members", class: "number extra", cell: ({ members }) => members.length },
    {
      title: "State",
      class: "number",
      cell: (group) => (
        <>
          <UnavailableBadge group={group} /> <StateBadge state={group.state} />
        </>
      ),
    },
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
        {(matches) => <Table rows={matches} columns={columns} id={(group) => group.name} />}
      </Filtered>
    </>
  );
}

function NoGroups() {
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
  const groups = useLoad("groups", listGroups, 3000);
  return (
    <>
      <Heading title="Consumer groups" />
      <Await loaded={groups}>
        {(listing) => (listing.items.length > 0 ? <Groups listing={listing} /> : <NoGroups />)}
      </Await>
    </>
  );
}
