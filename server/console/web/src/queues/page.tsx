import { useAction } from "../action";
import { queuePath, send } from "../api";
import { age, count, plural } from "../format";
import { parseKeeping } from "../json";
import { useLoad } from "../load";
import { href } from "../route";
import type { Queue } from "../types";
import { DeleteCard } from "../ui/delete";
import { Await, Failure, Notice } from "../ui/feedback";
import { Submit } from "../ui/form";
import { Card, Heading, Stats } from "../ui/layout";
import { DeadLetters } from "./letters";
import { QueueBadges } from "./list";

const readQueue = async (name: string, signal: AbortSignal) =>
  parseKeeping<Queue>((await send(queuePath(name), { signal })).text, "match");

const topicLink = (name: string) => <a href={href(["topics", name])}>{name}</a>;

function Settings({ queue }: { queue: Queue }) {
  const { push } = queue;
  const settings = {
    Topic: topicLink(queue.topic),
    Order: queue.ordered ? "A key has one record out at a time" : "None",
    Match: queue.match !== undefined && <code>{String(queue.match)}</code>,
    Push: push && (
      <>
        <code>{push.url}</code>, {push.concurrency} at once, with a timeout of {push.timeout}
      </>
    ),
    Lease: queue.lease,
    Retries: `${plural(queue.max_attempts, "attempt")}, with a backoff from ${queue.backoff} to ${queue.max_backoff}`,
    "Then to": topicLink(queue.dead_letter_topic),
  };
  const given = Object.entries(settings).filter(([, value]) => value);
  return (
    <Card title="Settings" note="“brock queue alter” changes them.">
      <dl class="card-body detail">
        {given.map(([label, value]) => [<dt key={label}>{label}</dt>, <dd key={`${label}:`}>{value}</dd>])}
      </dl>
    </Card>
  );
}

export function QueuePage({ name, query }: { name: string; query: URLSearchParams }) {
  const watched = useLoad(name, (signal) => readQueue(name, signal), { everyMs: 2000 });
  const known = watched.data;
  const toggle = useAction(async () => {
    const body = JSON.stringify({ paused: !known?.paused });
    const { text } = await send(queuePath(name), { method: "PATCH", body });
    watched.reload(parseKeeping<Queue>(text, "match"));
  });
  const show = (queue: Queue) => (
    <>
      {queue.last_error && (
        <Notice tone="bad" title="Last error">
          {queue.last_error}
        </Notice>
      )}
      {queue.paused && (
        <Notice tone="hot" title="Paused">
          It hands out nothing until it is resumed. The topic’s retention goes on meanwhile.
        </Notice>
      )}
      <Stats
        items={{
          Waiting: count(queue.waiting),
          Oldest: age(queue.oldest_seconds),
          Leased: count(queue.leased),
          Delayed: count(queue.delayed),
          Dead: count(queue.dead),
          Expired: count(queue.expired),
        }}
      />
      <DeadLetters queue={queue} query={query} onRedrive={watched.reload} />
      <Settings queue={queue} />
      <DeleteCard
        noun="queue"
        name={name}
        consequence="It forgets which records are done. Its topic and its dead letters stay."
        path={queuePath(name)}
        exit={href(["queues"])}
      />
    </>
  );
  return (
    <>
      <Heading
        title={name}
        parent={{ label: "Queues", href: href(["queues"]) }}
        badges={known && <QueueBadges queue={known} />}
      >
        {known && (
          <form onSubmit={toggle.run}>
            <Submit action={toggle}>{known.paused ? "Resume" : "Pause"}</Submit>
          </form>
        )}
      </Heading>
      <Failure error={toggle.error} />
      <Await loaded={watched}>{show}</Await>
    </>
  );
}
