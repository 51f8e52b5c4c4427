import { age, clip, count, largest, sum } from "../format";
import { type Listing, listQueues } from "../listing";
import { useLoad } from "../load";
import { href } from "../route";
import type { Queue } from "../types";
import { Curl } from "../ui/copy";
import { Await, Empty, NoneVisible } from "../ui/feedback";
import { Filtered } from "../ui/filter";
import { Badge, Heading, Meter, Stats } from "../ui/layout";
import { type Column, Table } from "../ui/table";

export function QueueBadges({ queue }: { queue: Queue }) {
  return (
    <>
      {queue.last_error && <Badge tone="bad">failing</Badge>} {queue.paused && <Badge tone="hot">paused</Badge>}{" "}
      {queue.push && <Badge>push</Badge>}
    </>
  );
}

/** Failing first, then paused, then by dead letters and by backlog. */
const worstFirst = (queues: Queue[]) =>
  queues.toSorted(
    (a, b) =>
      Number(Boolean(b.last_error)) - Number(Boolean(a.last_error)) ||
      Number(b.paused) - Number(a.paused) ||
      b.dead - a.dead ||
      b.waiting - a.waiting,
  );

function Queues({ listing }: { listing: Listing<Queue> }) {
  const queues = listing.items;
  const longest = largest(queues.map((queue) => queue.waiting));
  const total = (state: "waiting" | "leased" | "dead") => count(sum(queues.map((queue) => queue[state])));
  const columns: Column<Queue>[] = [
    {
      title: "Name",
      class: "name",
      cell: (queue) => (
        <>
          <a href={href(["queues", queue.name])}>{queue.name}</a> <QueueBadges queue={queue} />
        </>
      ),
    },
    { title: "Topic", class: "name extra", cell: ({ topic }) => clip(topic, 60) },
    {
      title: "Waiting",
      class: "bar",
      rank: ({ waiting }) => waiting,
      cell: ({ waiting }) => <Meter value={waiting} of={longest} label={count(waiting)} />,
    },
    {
      title: "Oldest",
      class: "number extra",
      rank: (queue) => queue.oldest_seconds,
      cell: (queue) => age(queue.oldest_seconds),
    },
    { title: "Leased", class: "number extra", rank: ({ leased }) => leased, cell: ({ leased }) => count(leased) },
    { title: "Delayed", class: "number extra", rank: ({ delayed }) => delayed, cell: ({ delayed }) => count(delayed) },
    {
      title: "Dead",
      class: "number",
      rank: ({ dead }) => dead,
      cell: ({ dead }) => (dead > 0 ? <Badge tone="bad">{count(dead)}</Badge> : 0),
    },
  ];
  return (
    <>
      <Stats
        items={{
          Queues: count(queues.length),
          Waiting: total("waiting"),
          Leased: total("leased"),
          Dead: total("dead"),
        }}
      />
      <Filtered title="All queues" noun="queue" note="Those in trouble come first." listing={listing}>
        {(matches) => <Table rows={worstFirst(matches)} columns={columns} id={(queue) => queue.name} />}
      </Filtered>
    </>
  );
}

function NoQueues({ limited }: { limited: boolean }) {
  if (limited) return <NoneVisible noun="queue" grant="“queue”" />;
  return (
    <section class="card">
      <Empty title="No queues yet">
        <p>A queue hands out a topic’s records as jobs, with retries and dead letters:</p>
        <Curl method="PUT" path="queues/mailer" body='{"topic":"orders"}' />
      </Empty>
    </section>
  );
}

export function QueuesPage() {
  const queues = useLoad("queues", listQueues, { everyMs: 3000 });
  return (
    <>
      <Heading title="Queues" />
      <Await loaded={queues}>
        {(listing) =>
          listing.items.length > 0 ? <Queues listing={listing} /> : <NoQueues limited={listing.limited} />
        }
      </Await>
    </>
  );
}
