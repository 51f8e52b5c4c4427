// A queue's dead letters are ordinary records of its dead-letter topic, which other queues may share.
import { useAction } from "../action";
import { call, queuePath } from "../api";
import { count, plural } from "../format";
import { useLoad } from "../load";
import { cutOf, type RecordPage, readPage } from "../records/page";
import { LeftOut, Pager } from "../records/pager";
import type { StoredRecord } from "../records/record";
import { KeyText } from "../records/table";
import { href, recordsHref } from "../route";
import type { Queue, Redriven } from "../types";
import { Await, Failure, Notice } from "../ui/feedback";
import { Submit } from "../ui/form";
import { Card } from "../ui/layout";
import { type Column, Table } from "../ui/table";

const header = (letter: StoredRecord, name: string) => new Map(letter.headers).get(name);

const columnsFor = (topic: string): Column<StoredRecord>[] => [
  {
    title: "Record",
    class: "name",
    cell: (letter) => (
      <a href={recordsHref(topic, { partition: letter.partition, offset: letter.offset })} title="Show the letter">
        {header(letter, "brock-source") ?? letter.id}
      </a>
    ),
  },
  { title: "Key", class: "name extra", cell: ({ key }) => <KeyText value={key} length={60} /> },
  { title: "Attempts", class: "number extra", cell: (letter) => header(letter, "brock-attempts") },
  {
    title: "Error",
    class: "name prose",
    cell: (letter) => header(letter, "brock-error") || <span class="muted">none given</span>,
  },
];

interface Props {
  queue: Queue;
  query: URLSearchParams;
  onRedrive: () => void;
}

export function DeadLetters({ queue, query, onRedrive }: Props) {
  const topic = queue.dead_letter_topic;
  const load = (signal: AbortSignal) => readPage({ topic }, cutOf(query) ?? { backward: true }, signal);
  const page = useLoad(topic, load, { revision: `${query} ${queue.dead}`, everyMs: 10_000 });
  const redrive = useAction(async () => {
    const answer = await call<Redriven>(`${queuePath(queue.name)}/redrive`, { method: "POST" });
    onRedrive();
    return answer;
  });
  const show = (read: RecordPage) => {
    const letters = read.records.filter((record) => header(record, "brock-queue") === queue.name).reverse();
    const none = read.older || read.newer ? `None on this page of ${topic}.` : "None.";
    return (
      <>
        <LeftOut partitions={read.offline} />
        {letters.length === 0 && <p class="card-body muted">{none}</p>}
        {letters.length > 0 && (
          <Table rows={letters} columns={columnsFor(topic)} id={(letter) => letter.id} pageSize={letters.length} />
        )}
        <Pager page={read} newestFirst hrefOf={(cut) => href(["queues", queue.name], cut)} class="pager" />
      </>
    );
  };
  const button = queue.dead > 0 && (
    <form onSubmit={redrive.run}>
      <Submit action={redrive}>Redrive {count(queue.dead)}</Submit>
    </form>
  );
  return (
    <Card
      title="Dead letters"
      note="Newest first. A redrive gives each letter to the queue again, once, and it stays listed here."
      actions={button}
    >
      <Failure error={redrive.error} />
      {redrive.result && queue.dead === 0 && (
        <Notice tone="good" title={`${plural(redrive.result.count, "letter")} went back to the queue`} />
      )}
      <Await loaded={page}>{show}</Await>
    </Card>
  );
}
