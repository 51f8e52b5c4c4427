import { useState } from "preact/hooks";
import { serverNowMs } from "../api";
import { age, clip, describePartitions } from "../format";
import { type Listing, listTransactions } from "../listing";
import { useLoad } from "../load";
import type { Transaction } from "../types";
import { DeleteDialog } from "../ui/delete";
import { Await, Empty, NoneVisible } from "../ui/feedback";
import { Filtered } from "../ui/filter";
import { Badge, Heading } from "../ui/layout";
import { type Column, Table } from "../ui/table";

type Row = Transaction & { name: string };

const secondsOpen = (row: Row) => (serverNowMs() - Date.parse(row.started_at)) / 1000;

function Transactions({ listing, onAbort }: { listing: Listing<Row>; onAbort: (id: string) => void }) {
  if (listing.items.length === 0 && listing.limited) return <NoneVisible noun="transaction" grant="“transaction”" />;
  if (listing.items.length === 0) {
    return (
      <section class="card">
        <Empty title="No transaction is open">
          <p>
            Those of Kafka’s producers are listed here until they commit or abort. One over HTTP is never left open.
          </p>
        </Empty>
      </section>
    );
  }
  const columns: Column<Row>[] = [
    {
      title: "Transactional id",
      class: "name",
      cell: ({ id, state }) => (
        <>
          {id} {state !== "open" && <Badge tone="hot">{state}</Badge>}
        </>
      ),
    },
    { title: "Partitions", class: "name extra", cell: (row) => clip(describePartitions(row.partitions), 200) },
    { title: "Groups", class: "name extra", cell: (row) => clip(row.groups.join(", "), 200) || "none" },
    { title: "Open for", class: "number", rank: secondsOpen, cell: (row) => age(secondsOpen(row)) },
    { title: "Timeout", class: "number extra", cell: (row) => row.timeout },
    {
      title: "Abort",
      class: "number",
      cell: ({ id, state }) =>
        state === "open" && (
          <button type="button" class="small danger" aria-label={`Abort ${id}`} onClick={() => onAbort(id)}>
            Abort…
          </button>
        ),
    },
  ];
  const note = "Readers of committed records wait at an open transaction, in each partition that it has written to.";
  return (
    <Filtered title="Open transactions" noun="transaction" note={note} listing={listing}>
      {(matches) => <Table rows={matches} columns={columns} id={(row) => row.id} sort="Open for" />}
    </Filtered>
  );
}

export function TransactionsPage() {
  const loaded = useLoad("transactions", listTransactions, { everyMs: 3000 });
  const [aborting, setAborting] = useState("");
  return (
    <>
      <Heading title="Kafka’s transactions" />
      <Await loaded={loaded}>{(listing) => <Transactions listing={listing} onAbort={setAborting} />}</Await>
      {aborting && (
        <DeleteDialog
          verb="Abort"
          noun="transaction"
          name={aborting}
          consequence="Whichever transaction this id has open by then is undone, and its producer gets an error."
          path={`transactions/${encodeURIComponent(aborting)}`}
          onDone={loaded.reload}
          onClose={() => setAborting("")}
        />
      )}
    </>
  );
}
